"""The small formats, and BMP, GIF and WebP, refuse a file that lacks its end."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import impro
from kit import photo, save


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            (f"b.{suffix}", "")
            for suffix in ["tga", "ico", "pcx", "sgi", "sun", "dds", "gif", "webp"]
        ),
        ("b.bmp", "-colors 99 -compress rle"),
        ("b.pcx", "-colors 99"),
        ("b.dds", "-compress none"),
        ("b.qoi", None),
    ],
)
def test_a_cut_file_is_refused(cli, program, name, options):
    pixels = save("a.png", photo(64, 64))
    if options is None:
        PIL.Image.fromarray(pixels).save(name)
    else:
        program(f"convert a.png {options} {name}")
    cli(f"read {name} then stats")
    data = Path(name).read_bytes()
    for share in (0.5, 0.9, 0.99):
        Path(name).write_bytes(data[: int(len(data) * share)])
        cli(f"read {name} then crop 4x4 then write c.png", 1)


def test_a_qoi_with_a_zeroed_half_is_refused(cli):
    save("a.qoi", photo())
    data = Path("a.qoi").read_bytes()
    Path("a.qoi").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert "truncated" in cli("read a.qoi then stats", 1).err


def test_an_sgi_with_a_zeroed_half_is_refused(cli, netpbm):
    save("a.ppm", photo())
    data = netpbm("pnmtosgi", "-rle", input=Path("a.ppm").read_bytes())
    Path("a.sgi").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert "damaged" in cli("read a.sgi then stats", 1).err


def test_a_grey_pcx_needs_no_palette(cli):
    save("a.pcx", photo(channels=1))
    Path("a.pcx").write_bytes(Path("a.pcx").read_bytes()[:-769])
    cli("read a.pcx then stats")


@pytest.mark.parametrize("options", [{"quality": 90}, {"lossless": True}])
@pytest.mark.parametrize("count", [1, 3])
def test_a_webp_whose_second_half_is_zeros(options, count):
    first, *rest = (PIL.Image.fromarray(np.roll(photo(300, 400), 9 * n, 1)) for n in range(count))
    first.save("a.webp", save_all=True, append_images=rest, **options)
    data = Path("a.webp").read_bytes()
    Path("a.webp").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with pytest.raises(impro.ImproError, match=r"a\.webp"):
        impro.read("a.webp", frame=0)
