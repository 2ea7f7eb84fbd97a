"""Twins on NVIDIA's tensor cores at float32's accuracy. ``NANNI_CUDA`` selects these backends.

Tensor cores keep 11 bits of each factor. Splitting each factor into a high and a low part, and
summing high·high + high·low + low·high, keeps 22 (Ootomo and Yokota, 2022). `split` does so with
cuDNN, and `fused` with the Triton `kernels`.

The Triton block pools before it writes, so the first layers' large maps never reach memory. Each
image has its own scale, so its scores do not depend on its batch. Tensor cores truncate as they
add, so they sum only 128 terms at a time. In ``tf32`` and ``bfloat16`` the block multiplies the
high parts alone. A twin that it cannot take goes to `split`.
"""
