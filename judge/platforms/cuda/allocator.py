"""torch's GPU allocator, moved into the shared buffer, so that an output needs no copy to be captured."""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

import torch

from kerneljudge.judge.platforms.cuda import driver_api
from kerneljudge.judge.runtime.buffer import SharedBuffer

Allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)
Free = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)


class Heap:
    def __init__(self, buffer: SharedBuffer) -> None:
        self._top = buffer.address + buffer.heap_offset
        self._end = buffer.address + buffer.size
        # torch asks for whole segments, and keeps them for as long as their pool lives.
        self._callbacks = Allocate(self._allocate), Free(lambda *_: None)
        addresses: list[Any] = [ctypes.cast(callback, ctypes.c_void_p).value for callback in self._callbacks]
        self._allocator = torch._C._cuda_customAllocator(*addresses)
        self._pool = torch.cuda.MemPool(self._allocator)
        self._graph_pools: list[torch.cuda.MemPool] = []
        self._routing = contextlib.ExitStack()
        self._in_use = False
        self._make_room_for_graphs()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Only around the model's code: while a pool is in use, torch frees nothing that crossed streams."""
        self._in_use = True
        with self._routing:
            self._route()
            yield
        self._in_use = False

    def _route(self) -> None:
        if self._in_use:
            self._routing.enter_context(torch.cuda.use_mem_pool(self._pool))

    def _allocate(self, size: int, device: int, stream: int | None) -> int | None:
        if self._top + size > self._end:
            return driver_api.allocate(size)
        self._top += size
        return self._top - size

    def _make_room_for_graphs(self) -> None:
        """A CUDA graph must have a pool to itself. It gets one that lies in the shared buffer too."""
        graph_class: Any = torch.cuda.CUDAGraph
        begin, end = graph_class.capture_begin, graph_class.capture_end

        def capture_begin(graph: torch.cuda.CUDAGraph, pool: object = None, *more: Any, **options: Any) -> None:
            self._routing.close()
            if pool is None:
                self._graph_pools.append(torch.cuda.MemPool(self._allocator))
                pool = self._graph_pools[-1].id
            begin(graph, pool, *more, **options)

        def capture_end(graph: torch.cuda.CUDAGraph) -> None:
            end(graph)
            self._route()

        graph_class.capture_begin, graph_class.capture_end = capture_begin, capture_end
