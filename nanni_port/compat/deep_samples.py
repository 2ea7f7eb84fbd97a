"""The samples of image files that Pillow would round to 8 bits."""

from typing import IO, Any

import numpy as np

_PNG_DEPTH_AT = 24  # in the IHDR chunk, which comes first


def deep_samples(image: Any, stream: IO[bytes]) -> np.ndarray | None:
    """The samples of ``stream``, which Pillow opened as ``image``; None if Pillow loses nothing."""
    if image.format == "PNG":
        stream.seek(_PNG_DEPTH_AT)
        return _decoded("png", stream) if stream.read(1)[0] == 16 else None
    if image.format == "JPEG2000":
        samples = _decoded("jpeg2k", stream)
        return samples if samples.itemsize > 1 else None
    if image.format == "PPM" and image.mode == "RGB":
        codec, _, offset, arguments = image.tile[0]
        if codec == "raw" or (white := arguments[-1]) < 256:
            return None
        stream.seek(offset)
        body, shape = stream.read(), (image.height, image.width, 3)
        values = np.array(body.split(), int) if codec == "ppm_plain" else np.frombuffer(body, ">u2")
        values = values[: np.prod(shape)].reshape(shape)
        return np.rint(values * (65535 / white)).astype(np.uint16)
    return None


def _decoded(codec: str, stream: IO[bytes]) -> np.ndarray:
    import imagecodecs

    stream.seek(0)
    return getattr(imagecodecs, f"{codec}_decode")(stream.read())
