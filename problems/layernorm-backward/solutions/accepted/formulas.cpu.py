"""The statement's formulas in plain PyTorch, to be replaced by kernels one at a time."""

import torch
from reference import Model


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight, bias, eps):
        centered = x - x.mean(dim=1, keepdim=True)
        scale = (centered.square().mean(dim=1, keepdim=True) + eps).rsqrt()
        normalized = centered * scale
        context.save_for_backward(normalized, weight, scale)
        return normalized * weight + bias

    @staticmethod
    def backward(context, dy):
        normalized, weight, scale = context.saved_tensors
        h = dy * weight
        dx = scale * (h - h.mean(dim=1, keepdim=True) - normalized * (h * normalized).mean(dim=1, keepdim=True))
        return dx, (dy * normalized).sum(dim=0), dy.sum(dim=0), None


class ModelNew(Model):
    def forward(self, x):
        return LayerNorm.apply(x, self.norm.weight, self.norm.bias, self.norm.eps)
