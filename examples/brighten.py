from impro import Image, hookimpl


def brighten(image: Image, factor: float = 1.5, *, offset: float = 0) -> Image:
    """Multiply every sample by a factor."""
    return image.with_values(image.values * factor + offset)


@hookimpl
def impro_operators():
    return [brighten]
