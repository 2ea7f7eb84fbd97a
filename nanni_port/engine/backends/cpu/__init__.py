"""The twin networks in float32 on a CPU, with less arithmetic than a direct sum takes.

Images are channels-last here, so that one instruction of `nanni_port.engine.simd` serves
neighbouring channels. `layer` chooses each layer's form: `direct` sums, or Fourier transforms of
tiles (`spectral`, or `planes` for an image's few channels). `maps` adds the pool, the bias and the
activation to each.

Two real tiles share one complex transform. Channels never do: a dead filter's gradient would then
be rounding error instead of zero, and Adam would scale that up to a whole step. Likewise a first
layer with a bias of zero trains by plain sums, so that a black patch sums to exactly zero.

These rules give the same bits on every processor:

- Every sum has one order. Vectors run across separate sums, or over a fixed 64 bytes. Products and
  sums are fused only where the code says so, and nothing is compiled with ``fastmath``.
- A layer's form and padding follow from its shape, never from the width of a vector.
- A training batch is cut into chunks of 2 GB of activations, and those into shares, by the network
  and the number of images alone. Gradients are summed within a share, and then share by share.
- Threads take whole shares. With more threads than shares, each share's team splits its tiles,
  frequencies or channels, which are separate sums.
- A memory cap only decides how many shares are under way, and whether their activations are kept.
"""
