"""Finds the values, and then looks each one up. Equal values get the same index."""

import torch
from reference import Model


class ModelNew(Model):
    def forward(self, x):
        values = x.topk(self.k, dim=1).values
        return values, torch.stack([(x == value[:, None]).byte().argmax(dim=1) for value in values.T], dim=1)
