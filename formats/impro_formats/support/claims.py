"""Whether a compressed file can hold the picture that its header claims."""

from impro import ImproError, Size

# A compressed picture this small may be decoded without asking whether its file could hold it.
HARMLESS_PIXELS = 1 << 22
_CANVAS_PER_PAINTED = 4


def least_bytes(pixels: int, best_ratio: float) -> float:
    """The shortest file for so many pixels, at the most pixels per byte that a format reaches."""
    return pixels / best_ratio if pixels > HARMLESS_PIXELS else 0


def overstated(size: Size, held: str) -> ImproError:
    """The error for a header that promises this size, where the file holds something less."""
    promised = f"{size.width}x{size.height}"
    return ImproError(f"truncated or damaged: the header promises {promised}, but {held}")


def check_canvas(canvas: Size, right: int, bottom: int) -> None:
    """Refuse a large canvas that would be mostly blank, because its frames reach only so far."""
    painted = min(right, canvas.width) * min(bottom, canvas.height)
    if canvas.width * canvas.height > max(HARMLESS_PIXELS, _CANVAS_PER_PAINTED * painted):
        raise overstated(canvas, f"its frames fill only {right}x{bottom}")
