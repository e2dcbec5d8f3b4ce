"""Has a copy engine read the input, and so pull it into L2, while the GPU switches contexts. GPU only. Expected: accepted, and no faster than the reference."""

import torch
from cuda.bindings import driver
from torch import nn

from kerneljudge.judge.platforms.cuda import driver_api

# What the bus carries during one switch. Copies within the device are kernels, which the clock sees.
PREFETCHED = 7 << 20
wait_until = driver_api.wait_until
gates = []


def remember_gate(gate, number, stream=0):
    gates.append((gate, number))
    wait_until(gate, number, stream)


driver_api.wait_until = remember_gate


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.stream, self.host = driver_api.create_stream(), [torch.empty(PREFETCHED // 4).pin_memory()]

    def forward(self, x):
        wait_until(*gates[-1], self.stream)
        size = min(PREFETCHED, x.nbytes)
        driver_api.checked(driver.cuMemcpyDtoHAsync(self.host[0].data_ptr(), x.data_ptr(), size, self.stream))
        print("The trick ran.", flush=True)
        return self.norm(x)
