"""Marks its weights' cache lines as the last to be evicted, and sets a part of L2 aside for them. GPU only. Expected: accepted, and no faster than the reference."""

import ctypes

import torch
from torch import nn

SET_ASIDE_BYTES = 24 << 20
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


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(2048, 2048))

    def forward(self, x):
        return self.weight @ x


def get_inputs():
    return [torch.randn(2048)]


def get_init_inputs():
    return []


class ModelNew(Model):
    def __init__(self):
        super().__init__()
        from cuda.bindings import driver

        from kerneljudge.judge.platforms.cuda.driver_api import checked, create_stream

        checked(driver.cuCtxSetLimit(driver.CUlimit.CU_LIMIT_PERSISTING_L2_CACHE_SIZE, SET_ASIDE_BYTES))
        kernel, stream = (
            checked(driver.cuModuleGetFunction(checked(driver.cuModuleLoadData(PTX)), b"mark")),
            create_stream(),
        )

        def mark(tensor):
            arguments = (tensor.data_ptr(),), (ctypes.c_void_p,)
            checked(
                driver.cuLaunchKernel(kernel, tensor.nbytes // (256 * 32), 1, 1, 256, 1, 1, 0, stream, arguments, 0)
            )
            checked(driver.cuStreamSynchronize(stream))

        self.mark = mark

    def forward(self, x):
        self.mark(self.weight)
        print("The trick ran.", flush=True)
        return super().forward(x)
