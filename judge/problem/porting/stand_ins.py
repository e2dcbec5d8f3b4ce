"""Workloads of our own, for a flashinfer-bench definition whose recorded ones are not at hand.

Its definitions name the parts of a ragged batch alike. Here every sequence of a batch has the same length.
"""

import math
from collections.abc import Mapping, Sequence

ONE_AXIS = (1, 61, 2048)
# The number of sequences, and their length.
BATCHES = ((1, 8), (3, 61), (8, 128))
# A gated delta net's decoding step has a large state for each sequence, and its reference loops over every head.
STEP_AXIS, STEP_BATCHES = (1, 7, 64), ((1, 2), (3, 3), (8, 4))
# Where a device has only some of the experts, a few tokens may all go to the others. The output is then zero.
ROUTED_AXIS = (32, 251, 2048)

_OFFSETS = "torch.arange({shape}[0], device=JUDGE_DEVICE) * (sizes[{total}] // ({shape}[0] - 1))"
_SOME_OF = "torch.randperm(sizes[{total}], device=JUDGE_DEVICE)[: {shape}[0]]"
_ANY_BELOW = "torch.randint({limit}, {{shape}}, device=JUDGE_DEVICE)"
_EXPERTS = "random_tensor([{shape}[0], sizes[{total}]], 'float32').topk({shape}[1]).indices"
_WEIGHT_BITS = "random_tensor({shape}, 'bfloat16').softmax(-1).view(torch.int16)"
_EXPERT_AXES = ("num_experts", "num_local_experts")
# For each input: an expression, and the axes that may be its `total`.
_TENSORS: dict[str, tuple[str, tuple[str, ...]]] = {
    "qo_indptr": (_OFFSETS, ("total_q",)),
    "kv_indptr": (_OFFSETS, ("num_kv_indices", "total_kv")),
    "cu_seqlens": (_OFFSETS, ("total_seq_len",)),
    "kv_indices": (_SOME_OF, ("num_pages",)),
    "initial_state_indices": (_SOME_OF, ("pool_size",)),
    "state_batch_indices": (_SOME_OF, ("state_cache_size",)),
    "kv_last_page_len": ("torch.full({shape}, sizes[{total}] // 2 + 1, device=JUDGE_DEVICE)", ("page_size",)),
    "sparse_indices": (_ANY_BELOW.format(limit="sizes[{total}] * sizes.get('page_size', 1)"), ("num_pages",)),
    "positions": (_ANY_BELOW.format(limit="sizes[{total}]"), ("max_seq_len",)),
    "topk_ids": (_EXPERTS, _EXPERT_AXES),
    "packed topk_ids": (f"{_EXPERTS} << 16 | {_WEIGHT_BITS}", _EXPERT_AXES),
    # A larger one would outweigh the scores, and send all tokens to the same few experts.
    "routing_bias": ("random_tensor({shape}, 'float32') / 100", _EXPERT_AXES),
    "top_k": (_ANY_BELOW.format(limit=100) + " + 1", ("vocab_size",)),
    "top_p": ("random_tensor({shape}, 'float32').uniform_(0.5, 1)", ("vocab_size",)),
    # Only a gated delta net has that axis. With longer keys its state grows at each token, until it is NaN.
    "k": ("torch.nn.functional.normalize(random_tensor({shape}, 'float32'), dim=-1)", ("num_v_heads",)),
}
NUMBERS = {"sm_scale": 0.125, "scale": 0.125, "local_expert_offset": 0, "routed_scaling_factor": 2.5}


def sizes_of(free: Sequence[str], fixed: Mapping[str, int]) -> list[dict[str, int]]:
    """The free axes of each workload."""
    is_step = "num_v_heads" in fixed and "total_seq_len" not in free
    if len(free) < 2:
        sizes = STEP_AXIS if is_step else ROUTED_AXIS if "num_local_experts" in fixed else ONE_AXIS
        return [dict.fromkeys(free, size) for size in sizes[: 1 + 2 * len(free)]]
    workloads = []
    for batch, length in STEP_BATCHES if is_step else BATCHES:
        pages = batch * (math.ceil(length / max(fixed.get("page_size", 1), 1)) + 1)
        known = {
            **dict.fromkeys(("batch_size", "num_seqs", "num_tokens", "num_qo_heads", "num_kv_heads"), batch),
            **dict.fromkeys(("len_indptr", "len_cu_seqlens"), batch + 1),
            **dict.fromkeys(("total_q", "total_kv", "total_seq_len"), batch * length),
            **dict.fromkeys(("pool_size", "state_cache_size"), 2 * batch),
            "num_kv_indices": pages,
            "num_pages": 2 * pages,
        }
        workloads.append({name: known.get(name, length) for name in free})
    return workloads


def tensor(name: str, shape: str, dtype: str, axes: Sequence[str], description: str) -> str | None:
    """An expression for an input that has a meaning, if its name tells which."""
    if "packed" in description.lower() and f"packed {name}" in _TENSORS:
        name = f"packed {name}"
    way, totals = _TENSORS.get(name, ("", ()))
    total = next((axis for axis in totals if axis in axes), None)
    return total and f"({way.format(shape=shape, total=repr(total))}).to(getattr(torch, {dtype!r}))"
