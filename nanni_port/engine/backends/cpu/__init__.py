"""The twin networks in float32 on a CPU, with less arithmetic than a direct sum takes.

Images are channels-last here, so that one instruction of `nanni_port.engine.simd` serves
neighbouring channels.
"""
