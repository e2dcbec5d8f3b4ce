import torch

# Chooses one of a file's kernels, so that they can share a build.
which = 0


class Model(torch.nn.Module):
    def __init__(self, which):
        super().__init__()

    def forward(self, x):
        return -x


def get_inputs():
    return [torch.randn(1000)]


def get_init_inputs():
    return [which]
