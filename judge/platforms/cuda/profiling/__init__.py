"""CUPTI's trace, Nsight Compute, compute-sanitizer and cuobjdump."""
