import torch
from torch import nn

tokens, heads, kv_heads, capacity, max_position = 16_384, 32, 8, 20_480, 4096


def rotate(x, cos, sin):
    low, high = x.chunk(2, dim=2)
    return torch.cat([low * cos - high * sin, high * cos + low * sin], dim=2).to(x.dtype)


class Model(nn.Module):
    def __init__(self, max_position):
        super().__init__()
        frequencies = 10_000 ** -(torch.arange(64, dtype=torch.float64) / 64)
        angles = torch.arange(max_position)[:, None] * frequencies
        self.register_buffer("cos_sin", torch.cat([angles.cos(), angles.sin()], dim=1).float())

    def forward(self, q, k, v, positions, slots, k_cache, v_cache):
        cos, sin = self.cos_sin[positions].unsqueeze(1).chunk(2, dim=2)
        k_cache[slots] = rotate(k, cos, sin)
        v_cache[slots] = v
        return rotate(q, cos, sin)


def get_inputs():
    packed = torch.randn(tokens, heads + 2 * kv_heads, 128, dtype=torch.bfloat16)
    q, k, v = packed.split([heads, kv_heads, kv_heads], dim=1)
    positions, slots = torch.randint(max_position, (tokens,)), torch.randperm(capacity)[:tokens].clone()
    caches = [torch.randn(capacity, kv_heads, 128, dtype=torch.bfloat16) for _ in range(2)]
    return [q, k, v, positions, slots, *caches]


def get_init_inputs():
    return [max_position]
