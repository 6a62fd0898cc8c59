"""Makes text from outside fit to be stored."""


def well_formed(text: str) -> str:
    """JSON can carry half of an emoji's surrogate pair, or a NUL, which not every database accepts."""
    return text.encode(errors="replace").decode().replace("\0", "")
