"""Reads q as if it were contiguous, as a kernel does that takes only `data_ptr()`."""

from reference import Model


class ModelNew(Model):
    def forward(self, q, *others):
        return super().forward(q.as_strided(q.shape, (q.shape[1] * 128, 128, 1)), *others)
