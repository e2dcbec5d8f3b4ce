"""A call's arguments on their way from the referee to a player: storages, views of them, and a pickle of the rest."""

import io
import pickle
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch

from kerneljudge.judge.runtime.tensors import is_dense, odd_kind


class Window(NamedTuple):
    """Where a tensor lies in its storage, in elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    # Only if the storage is viewed as several types. Else the tensor has the storage's, even after that was changed.
    dtype: torch.dtype | None


class View(NamedTuple):
    storage: int
    # None for a tensor that fills a storage of its own.
    window: Window | None
    requires_grad: bool
    is_parameter: bool

    def of(self, storage: torch.Tensor) -> torch.Tensor:
        """A new tensor each time, so that a change of its shape in place stays with the call that made it."""
        if window := self.window:
            if window.dtype:
                storage = storage[: len(storage) - len(storage) % window.dtype.itemsize].view(window.dtype)
            storage = storage.as_strided(window.shape, window.strides, window.offset)
        if self.is_parameter:
            return torch.nn.Parameter(storage, self.requires_grad)
        return storage.detach().requires_grad_(self.requires_grad)


@dataclass(frozen=True)
class Arguments:
    # Two pickles: the views, and the values with an index in place of each tensor.
    skeleton: bytes
    # The storages, as dense tensors.
    tensors: Sequence[torch.Tensor]

    @classmethod
    def split(cls, values: Sequence[Any]) -> "Arguments":
        rest = io.BytesIO()
        splitter = _Splitter(rest)
        splitter.dump(list(values))
        views, storages = _by_storage(splitter.tensors)
        return cls(pickle.dumps(views) + rest.getvalue(), storages)

    @cached_property
    def views(self) -> list[View]:
        views: list[View] = pickle.loads(self.skeleton)
        return views

    def viewed(self) -> list[torch.Tensor]:
        """The tensors as the model gets them."""
        return [view.of(self.tensors[view.storage]) for view in self.views]

    def join(self, viewed: Sequence[torch.Tensor] | None = None) -> list[Any]:
        skeleton = io.BytesIO(self.skeleton)
        pickle.load(skeleton)
        values: list[Any] = _Joiner(skeleton, self.viewed() if viewed is None else viewed).load()
        return values

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Arguments":
        """The same views of other storages."""
        return Arguments(self.skeleton, [change(storage) for storage in self.tensors])


def _by_storage(tensors: Sequence[torch.Tensor]) -> tuple[list[View], list[torch.Tensor]]:
    plain = [tensor.detach().resolve_conj().resolve_neg() for tensor in tensors]
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for index, tensor in enumerate(plain):
        groups[tensor.untyped_storage()._cdata].append(index)
    views: dict[int, View] = {}
    storages: list[torch.Tensor] = []
    for indices in groups.values():
        first = plain[indices[0]]
        fills = is_dense(first.shape, first.stride()) and first.nbytes == first.untyped_storage().nbytes()
        whole, mixed = fills and len(indices) == 1, any(plain[index].dtype != first.dtype for index in indices)
        for index in indices:
            tensor, given = plain[index], tensors[index]
            dtype = tensor.dtype if mixed else None
            window = (
                None if whole else Window(tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()), dtype)
            )
            views[index] = View(len(storages), window, given.requires_grad, isinstance(given, torch.nn.Parameter))
        flat = first.new_empty(0, dtype=torch.uint8 if mixed else first.dtype)
        storages.append(first if whole else flat.set_(first.untyped_storage()))
    return [views[index] for index in range(len(tensors))], storages


class _Splitter(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.tensors: list[torch.Tensor] = []
        self._indices: dict[int, int] = {}

    def persistent_id(self, value: object) -> int | None:
        if not isinstance(value, torch.Tensor):
            return None
        if kind := odd_kind(value):
            raise TypeError(f"a {kind} cannot be an input, so give its parts as plain tensors")
        if value.layout is not torch.strided:
            return None
        if id(value) not in self._indices:
            self._indices[id(value)] = len(self.tensors)
            self.tensors.append(value)
        return self._indices[id(value)]

    def reducer_override(self, value: object) -> Any:
        """A sparse tensor crosses as its dense parts. torch's own way would keep each one alive for good."""
        if not isinstance(value, torch.Tensor):
            return NotImplemented
        value = value.detach()
        if value.layout is torch.sparse_coo:
            return _coordinates, (value._indices(), value._values(), value.shape, value.is_coalesced())
        if value.layout in (torch.sparse_csr, torch.sparse_bsr):
            indices = value.crow_indices(), value.col_indices()
        else:
            indices = value.ccol_indices(), value.row_indices()
        return _compressed, (*indices, value.values(), value.shape, value.layout)


# A player calls these before the parts hold their values, so nothing may be checked.
def _coordinates(indices: torch.Tensor, values: torch.Tensor, shape: torch.Size, coalesced: bool) -> torch.Tensor:
    return torch.sparse_coo_tensor(indices, values, shape, is_coalesced=coalesced, check_invariants=False)


def _compressed(
    starts: torch.Tensor, indices: torch.Tensor, values: torch.Tensor, shape: torch.Size, layout: torch.layout
) -> torch.Tensor:
    return torch.sparse_compressed_tensor(starts, indices, values, shape, layout=layout, check_invariants=False)


class _Joiner(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, tensors: Sequence[torch.Tensor]) -> None:
        super().__init__(file)
        self._tensors = tensors

    def persistent_load(self, index: int) -> torch.Tensor:
        return self._tensors[index]
