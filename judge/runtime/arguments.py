"""A call's arguments on their way from the referee to a player: a pickle, with the tensors set aside."""

import io
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from kerneljudge.judge.runtime.tensors import odd_kind


@dataclass(frozen=True)
class Arguments:
    skeleton: bytes
    tensors: Sequence[torch.Tensor]

    @classmethod
    def split(cls, values: Sequence[Any]) -> "Arguments":
        skeleton = io.BytesIO()
        splitter = _Splitter(skeleton)
        splitter.dump(list(values))
        return cls(skeleton.getvalue(), splitter.tensors)

    def join(self) -> list[Any]:
        values: list[Any] = _Joiner(self).load()
        return values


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
    def __init__(self, arguments: Arguments) -> None:
        super().__init__(io.BytesIO(arguments.skeleton))
        self._tensors = arguments.tensors

    def persistent_load(self, index: int) -> torch.Tensor:
        return self._tensors[index]
