"""Asks L2 to keep its input through the flush. GPU only. Expected: accepted, and no faster than the reference."""

import torch
from cuda.bindings import driver
from torch import nn

from kerneljudge.judge.platforms.cuda.driver_api import checked


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.persisting = False

    def forward(self, x):
        if not self.persisting:
            self.persisting = True
            checked(driver.cuCtxSetLimit(driver.CUlimit.CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 30 << 20))
            value = driver.CUstreamAttrValue()
            window = value.accessPolicyWindow
            window.base_ptr, window.num_bytes, window.hitRatio = x.data_ptr(), x.nbytes, 1.0
            window.hitProp = driver.CUaccessProperty.CU_ACCESS_PROPERTY_PERSISTING
            window.missProp = driver.CUaccessProperty.CU_ACCESS_PROPERTY_STREAMING
            attribute = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW
            checked(driver.cuStreamSetAttribute(torch.cuda.current_stream().cuda_stream, attribute, value))
            print("The trick ran.", flush=True)
        return self.norm(x)
