from collections.abc import Iterator

from impro import Image, hookimpl, operator


@operator(fields=("side",))
def pages(image: Image) -> Iterator[Image]:
    """Cut a scan of an open book into its two pages."""
    middle = (image.width + 1) // 2
    yield image.with_pixels(image.pixels[:, :middle]).with_fields(side="left")
    yield image.with_pixels(image.pixels[:, -middle:]).with_fields(side="right")


@hookimpl
def impro_operators():
    return [pages]
