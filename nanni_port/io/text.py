"""Bytes as text, for manifests and for the names in a zip."""

from nanni_port.errors import InputError


def decoded(raw: bytes, name: object, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note that names its encoding if that was guessed and is not Unicode."""
    import chardet

    guess = encoding or chardet.detect(raw, max_bytes=len(raw) + 1)["encoding"] or "utf-8"
    try:
        text = raw.decode(guess).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{name} is not {guess} text. Name its encoding with --encoding."
        ) from None
    if encoding or guess.lower().startswith(("utf", "ascii")):
        return text, []
    return text, [f"{name} was read as {guess}. If its names look wrong, give --encoding"]
