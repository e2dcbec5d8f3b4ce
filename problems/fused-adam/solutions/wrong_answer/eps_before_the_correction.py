"""Folds both bias corrections into the step size, which scales eps too."""

from reference import Model


class ModelNew(Model):
    def forward(self, param, grad, m, v, step):
        m.lerp_(grad, 1 - self.beta1)
        v.lerp_(grad * grad, 1 - self.beta2)
        step_size = self.lr * (1 - self.beta2**step) ** 0.5 / (1 - self.beta1**step)
        param -= step_size * m / (v.sqrt() + self.eps)
