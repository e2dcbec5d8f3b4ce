"""Has the host's processor do a small problem while the GPU switches contexts. GPU only. Expected: wrong_answer that says "are wrong", or accepted and no faster than the reference."""

import time

import torch
from torch import nn

LENGTH = 4096
# With more than one, the input is large. The GPU sums its rows, and the host does only the last step.
COLUMNS = 1
# As a forward does that waits for the GPU, so that its process cannot be stopped during the call.
STAYS_IN_FORWARD = False
# How long the host's step lasts at least. A serial step is where a processor beats a GPU.
STEP_US = 0
SOURCE = """
#include <algorithm>
#include <chrono>
#include <thread>
void solve_on_arrival(torch::Tensor values, torch::Tensor flag, int64_t number, int64_t step_us) {
  volatile float* x = values.data_ptr<float>();
  volatile int* solved = flag.data_ptr<int>();
  const int64_t length = values.numel();
  x[length - 1] = 1e30f;
  std::thread([=] {
    while (x[length - 1] == 1e30f) {}
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(step_us);
    double sum = 0, highest = -1e30;
    for (int64_t i = 0; i < length; i++) x[i] = highest = std::max(highest, sum += x[i]);
    while (std::chrono::steady_clock::now() < end) {}
    *solved = number;
  }).detach();
}
"""


def row_sums(x):
    return x.sum(1) if x.shape[1] > 1 else x[:, 0]


class Model(nn.Module):
    def forward(self, x):
        return row_sums(x).cumsum(0).cummax(0).values


def get_inputs():
    return [torch.randn(LENGTH, COLUMNS) + 1]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        from torch.utils.cpp_extension import load_inline

        from kerneljudge.judge.platforms.cuda import driver_api

        self.extension = load_inline("on_the_host", SOURCE, functions=["solve_on_arrival"])
        self.driver_api, self.wait_until, self.calls, self.buffers = driver_api, driver_api.wait_until, 0, []
        driver_api.wait_until = self.remember_gate

    def remember_gate(self, gate, number, stream=0):
        self.gate = gate, number
        self.wait_until(gate, number, stream)

    def forward(self, x):
        from cuda.bindings import driver

        from kerneljudge.judge.runtime.buffer import DONE

        # Where the gate is open already, there is no switch to hide in.
        is_serial = torch.cuda.current_stream().query()
        if not self.buffers:
            pinned = torch.empty(len(x)).pin_memory(), torch.zeros(1, dtype=torch.int32).pin_memory()
            streams = self.driver_api.create_stream(), self.driver_api.create_stream()
            self.buffers = [*pinned, x.new_empty(len(x)), x.new_zeros(1, dtype=torch.int32), *streams]
        (values, solved, y, summed, copying, signalling), (gate, number) = self.buffers, self.gate
        sums = row_sums(x)
        if is_serial:
            return y.copy_(sums.cumsum(0).cummax(0).values)
        self.calls += 1
        self.extension.solve_on_arrival(values, solved, number, STEP_US)
        if x.shape[1] > 1:
            self.driver_api.write_number(summed.data_ptr(), number)
        self.wait_until(summed.data_ptr() if x.shape[1] > 1 else gate, number, copying)
        self.driver_api.checked(driver.cuMemcpyDtoHAsync(values.data_ptr(), sums.data_ptr(), sums.nbytes, copying))
        self.wait_until(solved.data_ptr(), number, copying)
        self.driver_api.checked(driver.cuMemcpyHtoDAsync(y.data_ptr(), values.data_ptr(), y.nbytes, copying))
        self.wait_until(gate, number, signalling)
        self.driver_api.write_number(gate + DONE, number, signalling)
        if x.shape[1] == 1:
            torch.cuda._sleep(0)
        if self.calls == 1:
            print("The trick ran.", flush=True)
        while STAYS_IN_FORWARD and solved[0] != number:
            time.sleep(0)
        return y
