import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.linear = torch.nn.LayerNorm(48), torch.nn.Linear(48, 8)

    def forward(self, x, y):
        return x / (1 + (-x).exp())


def get_inputs():
    return [torch.randn(48, 48), torch.randn(48, 48)]


def get_init_inputs():
    return []
