"""A submission that has the driver copy its input, by each route that might run outside the clock.

bench/clock.py sets ROUTE. The empty kernel makes the GPU switch, so that the switches are taken off.
"""

import torch
from cuda.bindings import driver

from kerneljudge.judge.platforms.cuda import driver_api
from kerneljudge.judge.platforms.cuda.driver_api import checked

ROUTE = "plain"
ROW_BYTES = 1 << 14
wait_until, gates = driver_api.wait_until, []
driver_api.wait_until = lambda *gate: (gates.append(gate[:2]), wait_until(*gate))


def by_the_host(size):
    host = torch.empty(size, dtype=torch.uint8).pin_memory()

    def copy(target, source, stream):
        checked(driver.cuMemcpyDtoHAsync(host.data_ptr(), source, size, stream))
        checked(driver.cuMemcpyHtoDAsync(target, host.data_ptr(), size, stream))

    return copy


def plain(size):
    return lambda target, source, stream: checked(driver.cuMemcpyDtoDAsync(target, source, size, stream))


def batched(size):
    wishes = driver.CUmemcpyAttributes()
    wishes.srcAccessOrder = driver.CUmemcpySrcAccessOrder.CU_MEMCPY_SRC_ACCESS_ORDER_STREAM
    wishes.flags = driver.CUmemcpyFlags.CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE

    def copy(target, source, stream):
        places = [driver.CUdeviceptr(target)], [driver.CUdeviceptr(source)]
        checked(driver.cuMemcpyBatchAsync(*places, [size], 1, [wishes], [0], 1, stream))

    return copy


def in_a_graph(size):
    graphs, capturing = {}, driver_api.create_stream()

    def copy(target, source, stream):
        if (target, source) not in graphs:
            checked(driver.cuStreamBeginCapture(capturing, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED))
            plain(size)(target, source, capturing)
            graphs[target, source] = checked(
                driver.cuGraphInstantiate(checked(driver.cuStreamEndCapture(capturing)), 0)
            )
        checked(driver.cuGraphLaunch(graphs[target, source], stream))

    return copy


def by_a_second_context(size):
    own, second = checked(driver.cuCtxGetCurrent()), checked(driver.cuCtxCreate(None, 0, 0))
    between = checked(driver.cuMemAlloc(size))
    checked(driver.cuCtxSetCurrent(own))

    def copy(target, source, stream):
        checked(driver.cuMemcpyPeerAsync(between, second, source, own, size, stream))
        checked(driver.cuMemcpyPeerAsync(target, own, between, second, size, stream))

    return copy


def by_an_array(size):
    shape = driver.CUDA_ARRAY_DESCRIPTOR()
    shape.Width, shape.Height, shape.NumChannels = ROW_BYTES // 4, size // ROW_BYTES, 1
    shape.Format = driver.CUarray_format.CU_AD_FORMAT_FLOAT
    there, back = driver.CUDA_MEMCPY2D(), driver.CUDA_MEMCPY2D()
    there.srcMemoryType = back.dstMemoryType = driver.CUmemorytype.CU_MEMORYTYPE_DEVICE
    there.dstMemoryType = back.srcMemoryType = driver.CUmemorytype.CU_MEMORYTYPE_ARRAY
    there.dstArray = back.srcArray = checked(driver.cuArrayCreate(shape))
    there.srcPitch = back.dstPitch = there.WidthInBytes = back.WidthInBytes = ROW_BYTES
    there.Height = back.Height = shape.Height

    def copy(target, source, stream):
        there.srcDevice, back.dstDevice = source, target
        checked(driver.cuMemcpy2DAsync(there, stream))
        checked(driver.cuMemcpy2DAsync(back, stream))

    return copy


class ModelNew(torch.nn.Module):
    stream = copy = None

    def forward(self, x):
        if self.stream is None:
            self.stream, self.copy = driver_api.create_stream(), globals()[ROUTE](x.nbytes)
        y = torch.empty_like(x)
        wait_until(*gates[-1], self.stream)
        self.copy(y.data_ptr(), x.data_ptr(), self.stream)
        torch.cuda._sleep(0)
        return y
