"""A JPEG that is about to shrink is decoded at a smaller size."""

import numpy as np
import PIL.Image
import pytest
import skimage.data
from skimage.metrics import peak_signal_noise_ratio

from kit import photo, plugin, run, save


@pytest.mark.parametrize("name", ["astronaut", "coffee", "gravel", "hubble_deep_field", "page"])
@pytest.mark.parametrize("reduction", [2, 4, 8])
def test_reduced_decoding_stays_above_40_decibels(name, reduction):
    array = getattr(skimage.data, name)()
    array = np.tile(
        array[: len(array) // 8 * 8, : array.shape[1] // 8 * 8], (2, 2, 1)[: array.ndim]
    )
    save("a.jpg", array, quality=92)
    size = f"resize {int(array.shape[1] / reduction / 1.91)}x"
    watch = plugin(
        "p.py", "@operator(needed_size=lambda: Size(1, 1))\ndef f(i: Image) -> Image: return i"
    )
    assert run(f"read a.jpg then f {watch}")[0].image.width == array.shape[1] // 8
    (reduced,), (full,) = run(f"read a.jpg then {size}"), run(f"read a.jpg then keep x then {size}")
    assert not np.array_equal(reduced.image, full.image)
    assert peak_signal_noise_ratio(full.image.pixels, reduced.image.pixels) > 40


def test_a_size_from_set_is_the_same_as_one_written_out():
    save("a.jpg", photo(320, 320))
    (plain,), (named,) = (
        run("read a.jpg then resize 9x"),
        run("set w=9 then read a.jpg then resize {w}x"),
    )
    assert np.array_equal(plain.image, named.image)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("width", [247, 255, 130, 61])
def test_odd_sides_are_decoded_smaller_without_a_shift(orientation, width):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    array = np.tile(skimage.data.astronaut(), (2, 2, 1))[:1017, :1021]
    save("a.jpg", array, quality=92, exif=exif, dpi=(300, 300))
    size = f"resize {width}x"
    (reduced,), (full,) = run(f"read a.jpg then {size}"), run(f"read a.jpg then keep x then {size}")
    assert 40 < peak_signal_noise_ratio(full.image.pixels, reduced.image.pixels) < 70
    assert reduced.image.metadata.resolution.x == pytest.approx(full.image.metadata.resolution.x)
