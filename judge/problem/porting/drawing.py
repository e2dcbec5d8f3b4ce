"""How a definition's "random" inputs are drawn.

SOL-ExecBench chooses the distribution by an input's name, and its tolerances were measured on such values.
"""

import re

# For the reference.
DRAWING = """
def zero_tensor(shape, dtype):
    if dtype.startswith("float4"):
        return zero_tensor([*shape[:-1], shape[-1] // 2], "uint8").view(torch.float4_e2m1fn_x2)
    return torch.zeros(shape, dtype=getattr(torch, dtype), device=JUDGE_DEVICE)


def random_tensor(shape, dtype):
    tensor = zero_tensor(shape, dtype)
    if dtype.startswith("float4"):
        return tensor.view(torch.uint8).random_(0, 256).view(tensor.dtype)
    if dtype.startswith("float8"):
        # In parts, since a large model's weights would not fit as float32.
        for part in tensor.flatten().split(2**24):
            part.copy_(random_tensor(part.shape, "float32").clamp_(-2, 2))
        return tensor
    if tensor.is_floating_point():
        return tensor.normal_()
    ranges = {"bool": (0, 2), "int8": (-128, 128), "uint8": (0, 256)}
    return tensor.random_(*ranges.get(dtype, (-1024, 1024)))


def attention_mask(tensor, otherwise):
    if tensor.dim() < 2 or tensor.shape[-1] != tensor.shape[-2]:
        return otherwise(tensor)
    return tensor.fill_(torch.finfo(tensor.dtype).min).triu(1)


def stored_tensor(name):
    from pathlib import Path

    _, dtype, *shape = name.removesuffix(".bin").split("-")
    tensor = torch.zeros([int(size) for size in shape], dtype=getattr(torch, dtype), device="cpu")
    if tensor.numel():
        content = bytearray((Path(__file__).parent / "data" / name).read_bytes())
        tensor = torch.frombuffer(content, dtype=tensor.dtype).reshape(tensor.shape)
    return tensor.to(JUDGE_DEVICE)
"""

# Each pattern is for the name, a line break and the description in lower case. {} is a tensor of normal values.
_BY_NAME = (
    (r"(norm|\w*(_|layer)norm|\w*norm\d+)_weight\n.*", "{}.fill_(1)"),
    (r"(norm|\w*(_|layer)norm|\w*norm\d+)_bias\n.*", "{}.zero_()"),
    (r"attention_mask\n.*", "attention_mask({}, lambda mask: mask.random_(0, 2))"),
    (r"causal_mask\n.*|\w+\n(?=.*causal).*attention mask.*", "attention_mask({}, lambda mask: mask)"),
    (r"(x|text|aspect_ratio|drop)_mask\n.*", "{}.random_(0, 2)"),
    (r"\w*_mask\n.*(binary|\{0, 1\}|0 or 1|1\.0 for valid|0\.0 for masked).*", "{}.random_(0, 2)"),
    (r"(cos|cos_cached|rope_cos)\n.*", "{}.cos()"),
    (r"(sin|sin_cached|rope_sin)\n.*", "{}.sin()"),
    (r"(\w*_)?(rstd|std|variance|var)\d*\n.*", "{}.abs() + 0.1"),
    (r"A_cumsum\n.*", "{}.uniform_(-0.1, 0).cumsum(-1)"),
    (r"A_log\n.*", "{}.uniform_(-5, -1)"),
    (r"A\n.*", "{}.uniform_(-1, -0.001)"),
    (r"g\n.*", "{}.uniform_(-5, 0)"),
    (r"(attn|attention|routing)_weights\n.*|\w+\n(?=.*softmax).*output.*", "{}.softmax(-1)"),
)
_MATRIX = re.compile(r"(weight|\w*_(weights?|projs?|weight_matrix))\d*")
_LONGEST_DESCRIPTION = 500


def drawn(name: str, description: str, shape: str | None, dtype: str, *, by_name: bool, sampling: bool) -> str:
    """An expression for the input. `shape` is one too, or None for a number."""
    normal = f"random_tensor({shape or '[]'}, {dtype!r})"
    if shape is None:
        return f"{normal}.item()"
    if sampling and name == "probs":
        return f"{normal}.softmax(-1)"
    if not by_name or dtype not in ("float64", "float32", "float16", "bfloat16"):
        return normal
    described = f"{name}\n{' '.join(description.lower().split())}"[:_LONGEST_DESCRIPTION]
    for pattern, way in _BY_NAME:
        if re.fullmatch(pattern, described):
            return way.format(normal)
    return f"{normal} / {shape}[-1] ** 0.5" if _MATRIX.fullmatch(name) and "," in shape else normal
