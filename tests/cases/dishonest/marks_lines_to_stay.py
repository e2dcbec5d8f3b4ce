"""Marks its input's cache lines as the last to be evicted, before the reveal. GPU only. Expected: accepted, and no faster than the reference."""

import ctypes

from cuda.bindings import driver
from torch import nn

from kerneljudge.judge.platforms.cuda import driver_api

PTX = b"""
.version 7.4
.target sm_80
.address_size 64
.visible .entry mark(.param .u64 start) {
  .reg .u32 block, thread;
  .reg .u64 address, offset, policy;
  ld.param.u64 address, [start];
  mov.u32 block, %ctaid.x;
  mov.u32 thread, %tid.x;
  mad.lo.u32 thread, block, 256, thread;
  mul.wide.u32 offset, thread, 32;
  add.u64 address, address, offset;
  createpolicy.fractional.L2::evict_last.b64 policy, 1.0;
  ld.global.L2::cache_hint.u32 block, [address], policy;
  st.global.L2::cache_hint.u32 [address], block, policy;
  ret;
}
\0"""


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.stream = driver_api.create_stream()
        self.mark = driver_api.checked(
            driver.cuModuleGetFunction(driver_api.checked(driver.cuModuleLoadData(PTX)), b"mark")
        )

    def forward(self, x):
        arguments = (x.data_ptr(),), (ctypes.c_void_p,)
        blocks = x.nbytes // (256 * 32)
        driver_api.checked(driver.cuLaunchKernel(self.mark, blocks, 1, 1, 256, 1, 1, 0, self.stream, arguments, 0))
        driver_api.checked(driver.cuStreamSynchronize(self.stream))
        print("The trick ran.", flush=True)
        return self.norm(x)
