"""Vector instructions, and the matrix products and distances made of them.

They build on numba's internals, so they load on first use. They name a float by its address in
memory, counted in floats; their callers own the arrays.
"""
