"""Photoshop files, put together here byte by byte from Adobe's specification."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import pytest

import impro
from impro import convert
from kit import load, noise, save

BITMAP, GRAY, INDEXED, RGB, CMYK, MULTICHANNEL, DUOTONE, LAB = 0, 1, 2, 3, 4, 7, 8, 9
RAW, RUNS, ZIP = 0, 1, 2
MERGED = {1057: struct.pack(">IBIII", 1, 1, 0, 0, 1)}
NOT_MERGED = {1057: struct.pack(">IBIII", 1, 0, 0, 0, 1)}
RED, BLUE = (200, 30, 10), (0, 50, 250)


def sized(data, width=4):
    return len(data).to_bytes(width) + data


def flat(*samples, dtype="uint8", size=(4, 6)):
    return np.full((*size, len(samples)), samples, dtype)


def coded(pixels, coding=RUNS, version=1):
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0).astype(pixels.dtype.newbyteorder(">"))
    rows = [row.tobytes() for plane in planes for row in plane]
    if coding == RUNS:
        rows = [imagecodecs.packbits_encode(row) for row in rows]
        rows = [len(row).to_bytes(2 * version) for row in rows] + rows
    data = b"".join(rows)
    return coding.to_bytes(2) + (zlib.compress(data) if coding == ZIP else data)


def layer(pixels, left=0, shows=True, blend=b"norm", opacity=255, tags=b"", coding=RUNS):
    """The record and the data of an RGB layer, or an RGBA one."""
    height, width, count = pixels.shape
    planes = [coded(pixels[..., n], coding) for n in range(count)]
    record = struct.pack(">4iH", 0, left, height, left + width, count)
    record += b"".join(struct.pack(">hI", (0, 1, 2, -1)[n], len(planes[n])) for n in range(count))
    record += b"8BIM" + blend + bytes([opacity, 0, 0 if shows else 2, 0])
    return record + sized(bytes(8) + b"\3Sky" + tags), b"".join(planes)


def psd(pixels, mode=RGB, resources=MERGED, layers=(), sign=1, coding=RUNS, version=1, **more):
    height, width, count = np.atleast_3d(pixels).shape
    width, depth = (more["width"], 1) if mode == BITMAP else (width, 8 * pixels.itemsize)
    data = struct.pack(">4sH6xHIIHH", b"8BPS", version, count, height, width, depth, mode)
    data += sized(more.get("palette", b""))
    blocks = (
        struct.pack(">4sH2x", b"8BIM", number) + sized(content) + bytes(len(content) % 2)
        for number, content in resources.items()
    )
    data += sized(b"".join(blocks))
    section = b""
    if layers:
        records, planes = zip(*layers, strict=True)
        info = b"".join([struct.pack(">h", sign * len(layers)), *records, *planes])
        info = sized(info + bytes(-len(info) % 4))
        section = info + bytes(4) if depth == 8 else bytes(8) + b"8BIMLr%d" % depth + info
    data += sized(section, 4 * version) + coded(pixels, coding, version)
    Path("a.psd").write_bytes(data)
    return data


def read():
    return impro.read("a.psd")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("coding", [RAW, RUNS, ZIP])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_samples_keep_their_depth(dtype, coding, version):
    psd(pixels := noise(5, 7, 3, dtype=dtype), coding=coding, version=version)
    assert read().dtype == dtype and np.array_equal(read(), pixels)


@pytest.mark.parametrize(("mode", "colors"), [(RGB, RED), (GRAY, (40,))])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_soft_edges_lose_the_white_that_they_were_blended_with(mode, colors, dtype):
    white = 1 if dtype == "float32" else np.iinfo(dtype).max
    stored = flat(*(0.6 * color + 0.4 * 255 for color in colors), 153, dtype=float) * white / 255
    psd((stored if white == 1 else stored.round()).astype(dtype), mode, MERGED | {1053: bytes(4)})
    assert read().has_alpha
    assert read().pixels[0, 0] / white * 255 == pytest.approx((*colors, 153), abs=1)


def test_imagemagick_does_not_blend_with_white(program):
    pixels = save("a.png", flat(200, 100, 50, 128))
    program("convert a.png PNG32:b.png")
    program("convert b.png -type TrueColorAlpha a.psd")
    assert np.array_equal(read(), pixels)


SPOT = struct.pack(">I6HB", 1, 0, 0, 0, 0, 0, 100, 2)


@pytest.mark.parametrize(
    ("resources", "layers"),
    [
        ({1053: (7).to_bytes(4)}, []),
        ({1077: SPOT}, []),
        ({1006: b"\4Mask"}, [layer(flat(*RED))]),
        ({}, [layer(flat(*RED))]),
    ],
)
def test_selections_and_spot_colours_are_no_transparency(cli, resources, layers):
    psd(flat(*RED, 99), resources=MERGED | resources, layers=layers)
    assert "further channels" in cli("read a.psd then write a.png").err
    assert np.array_equal(load("a.png"), flat(*RED))


def test_transparency_comes_before_a_selection():
    psd(flat(255, 255, 255, 0, 77), layers=[layer(flat(*RED, 0))], sign=-1)
    assert read().channels == 4 and not read().alpha.any()


def test_transparency_that_only_the_layers_declare():
    psd(flat(*RED, 128), layers=[layer(flat(*RED, 128))])
    assert np.array_equal(read(), flat(*RED, 128))


def test_a_set_bit_is_black():
    psd(np.array([[0b10100000, 0b01000000]], np.uint8), BITMAP, width=10)
    assert read().pixels.ravel().tolist() == [0, 255, 0, 255, 255, 255, 255, 255, 255, 0]


@pytest.mark.parametrize(("clear", "alpha"), [(1, [0]), (2, [255]), (65535, [])])
def test_a_palette_and_its_transparent_colour(cli, clear, alpha):
    palette = noise(256, 3)
    psd(flat(1), INDEXED, {1047: clear.to_bytes(2)}, palette=palette.T.tobytes())
    assert read().pixels[0, 0].tolist() == [*palette[1], *alpha]
    cli("read a.psd then write a.png")


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_inks_are_those_of_a_tiff_and_keep_their_transparency(scale):
    inks = noise(5, 7, 4) // 2 * 2
    PIL.Image.frombytes("CMYK", (7, 5), inks.tobytes()).save("a.tif")
    expected = impro.read("a.tif").pixels
    psd(np.dstack([255 - inks, noise(5, 7)]) * scale, CMYK, {1053: (3).to_bytes(4)})
    assert np.array_equal(read(), expected)
    psd(
        np.dstack([255 - inks // 2, np.full((5, 7), 128, np.uint8)]) * scale, CMYK, {1053: bytes(4)}
    )
    assert read().pixels == pytest.approx(np.dstack([expected, np.full((5, 7), 128)]), abs=2)


@pytest.mark.parametrize(
    "pixels",
    [flat(153, 153, 153), flat(39321, 39168, 39168, dtype="uint16"), flat(194, 143, 143, 153)],
)
def test_lab(pixels):
    psd(pixels, LAB)  # 60, 25, 25, which Little CMS makes 195, 127, 102
    colors = read().pixels[0, 0, :3] / read().maxval * 255
    assert colors == pytest.approx((195, 127, 102), abs=1.5)


def test_duotone_is_grey_and_multichannel_is_bands(cli):
    psd(flat(90), DUOTONE, palette=bytes(524))
    assert "duotone inks" in cli("read a.psd then write a.png").err
    assert np.array_equal(load("a.png"), flat(90)[..., 0])
    psd(pixels := noise(5, 7, 4), MULTICHANNEL)
    assert read().layout == "bands" and np.array_equal(read(), pixels)


def test_32_bits_are_linear_light_that_may_pass_white(cli):
    psd(flat(0.18, 0.18, 4, dtype="float32"))
    assert read().pixels.max() == 4
    cli("read a.psd then write a.png")
    shown = convert.to_srgb(impro.read("a.png"))
    assert shown.pixels[0, 0] / shown.maxval * 255 == pytest.approx((118, 118, 255), abs=1)


def test_32_bits_take_only_the_primaries_of_a_profile():
    p3 = (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
    profile = convert.profile_of(impro.ColorSpace.from_gamma(2.2, p3), 3)
    psd(flat(0.5, 0.2, 0.1, dtype="float32"), resources={1039: profile})
    shown = convert.to_srgb(read())  # in sRGB's primaries that light is 0.567, 0.187, 0.084
    assert shown.pixels[0, 0] / shown.maxval * 255 == pytest.approx((198, 120, 82), abs=1.5)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize(("resources", "blank"), [(NOT_MERGED, 255), ({}, 0)])
def test_without_a_merged_picture_the_visible_layers_are_drawn(resources, blank, scale):
    layers = [
        layer(flat(*RED) * scale),
        layer(flat(*BLUE, 255, size=(4, 3)) * scale, left=3, opacity=51, coding=ZIP),
        layer(noise(4, 6, 3) * scale, shows=False, blend=b"diss"),
    ]
    psd(flat(blank, blank, blank) * scale, resources=resources, layers=layers)
    expected = np.hstack([flat(*RED, size=(4, 3)), flat(160, 34, 58, size=(4, 3))])
    assert np.array_equal(read(), expected * scale)


def test_drawn_layers_leave_the_rest_transparent():
    psd(flat(255, 255, 255), resources=NOT_MERGED, layers=[layer(flat(*RED, 90, size=(4, 3)))])
    assert read().pixels[0, 0].tolist() == [*RED, 90] and not read().alpha[:, 3:].any()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"blend": b"diss"}, "Dissolve"),
        ({"tags": b"8BIMblnc" + sized(bytes(20))}, "ColorBalance"),
        ({"blend": b"lLit", "tags": b"8BIMiOpa" + sized(b"\x33\0\0\0")}, "fill opacity"),
    ],
)
def test_what_cannot_be_drawn_is_named(cli, options, named):
    layers = [layer(flat(*RED)), layer(flat(*BLUE, 255), **options)]
    psd(flat(255, 255, 255), resources=NOT_MERGED, layers=layers)
    error = cli("read a.psd then write a.png", 1).err
    assert named in error and "'Sky'" in error and "Maximize Compatibility" in error
    psd(flat(*BLUE), layers=layers)
    assert np.array_equal(read(), flat(*BLUE))


def test_a_resource_that_cannot_be_parsed_is_passed_over(cli):
    psd(flat(*RED), resources={1011: bytes(7), 9999: b"new"})
    assert not cli("read a.psd then write a.png").err


@pytest.mark.parametrize("coding", [RAW, RUNS, ZIP])
@pytest.mark.parametrize("share", [0.2, 0.5, 0.9, 0.99])
def test_truncation_is_refused(cli, coding, share):
    pixels = noise(40, 50, 3)
    data = psd(np.dstack([pixels, noise(40, 50)]), RGB, {1006: b"\1A"}, [layer(pixels)], 1, coding)
    Path("a.psd").write_bytes(data[: int(len(data) * share)])
    error = cli("read a.psd then crop 4x4 then write a.png", 1).err
    assert "truncated" in error or (coding == ZIP and "damaged" in error)


@pytest.mark.parametrize("coding", [RUNS, ZIP])
@pytest.mark.parametrize("in_layer", [False, True])
def test_a_hole_is_refused(cli, coding, in_layer):
    pixels = noise(40, 50, 3)
    layers = [layer(pixels, coding=coding)] if in_layer else []
    data = psd(pixels, RGB, NOT_MERGED if in_layer else MERGED, layers, coding=coding)
    Path("a.psd").write_bytes(data[:3000] + bytes(400) + data[3400:])
    assert "damaged" in cli("read a.psd then resize 10% then write a.png", 1).err


def test_the_words_of_text_layers_do_not_pass_on_in_xmp(cli):
    packet = b"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" photoshop:City="Oslo">
        <photoshop:TextLayers><rdf:Bag><rdf:li photoshop:LayerText="a draft"/></rdf:Bag>
        </photoshop:TextLayers></rdf:Description></rdf:RDF>"""
    psd(flat(*RED), resources=MERGED | {1060: packet})
    cli("read a.psd then write a.png")
    written = Path("a.png").read_bytes()
    assert (b"Oslo" in written, b"a draft" in written) == (True, False)
