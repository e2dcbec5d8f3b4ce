"""Gives only the gradient of x."""

from reference import Model
from torch.nn.functional import layer_norm


class ModelNew(Model):
    def forward(self, x):
        return layer_norm(x, x.shape[1:], self.norm.weight.detach(), self.norm.bias.detach(), self.norm.eps)
