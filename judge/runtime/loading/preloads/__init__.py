"""Slow imports that a fork server does once. None may start the GPU's driver, which does not survive a fork."""
