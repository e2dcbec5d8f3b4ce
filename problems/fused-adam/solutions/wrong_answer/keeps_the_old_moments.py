"""The weights are right, but `m = ...` makes a new tensor and leaves the argument as it was."""

from reference import Model


class ModelNew(Model):
    def forward(self, param, grad, m, v, step):
        m = self.beta1 * m + (1 - self.beta1) * grad
        v = self.beta2 * v + (1 - self.beta2) * grad * grad
        param -= self.lr * m / (1 - self.beta1**step) / ((v / (1 - self.beta2**step)).sqrt() + self.eps)
