from collections.abc import Iterator

from impro import Image, hookimpl


def row_means(image: Image) -> Iterator[dict]:
    """Give the mean of each row of pixels."""
    for y, row in enumerate(image.values):
        yield {"y": y, "mean": row.mean()}


@hookimpl
def impro_operators():
    return [row_means]
