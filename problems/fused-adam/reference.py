import torch
from torch import nn

n, step = 16_777_216, 1000


class Model(nn.Module):
    def __init__(self, lr, beta1, beta2, eps):
        super().__init__()
        self.lr, self.beta1, self.beta2, self.eps = lr, beta1, beta2, eps

    def forward(self, param, grad, m, v, step):
        m.lerp_(grad, 1 - self.beta1)
        v.mul_(self.beta2).addcmul_(grad, grad, value=1 - self.beta2)
        # The gradient is no longer needed, so its memory holds the denominator.
        denominator = torch.div(v, 1 - self.beta2**step, out=grad).sqrt_().add_(self.eps)
        param.addcdiv_(m, denominator, value=-self.lr / (1 - self.beta1**step))


def get_inputs():
    # Small weights let the update show in them, and small gradients let eps show.
    param, grad, m = torch.randn(n) * 0.02, torch.randn(n) * 1e-6, torch.randn(n) * 1e-6
    return [param, grad, m, torch.empty(n).uniform_(1e-13, 2e-12), step]


def get_init_inputs():
    return [1e-3, 0.9, 0.999, 1e-8]
