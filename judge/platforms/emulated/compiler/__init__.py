"""Takes nvcc's place: it translates CUDA to C++ for g++.

It runs in a compiler's sandbox as a package of its own, so it imports only the standard library and itself.
"""
