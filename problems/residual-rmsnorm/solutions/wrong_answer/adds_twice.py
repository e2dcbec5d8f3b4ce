"""Its second pass adds x again, to a residual that the first pass has already updated."""

from reference import Model


class ModelNew(Model):
    def forward(self, x, residual):
        squares = residual.add_(x).float().square().mean(dim=1, keepdim=True)
        return ((residual + x) * (squares + self.norm.eps).rsqrt() * self.norm.weight).bfloat16()
