import os

import numpy as np
import pytest
import tifffile

import impro
from kit import noise, pgm, photo, save

IMAGEJ = {"imagej": True, "resolution": (4, 4)}


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits"])
@pytest.mark.parametrize("layout", [{}, {"tile": (16, 16)}, {"planarconfig": "separate"}])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_layouts_and_compressions(compression, layout, dtype):
    array = noise(20, 35, 3, dtype=dtype)
    stored = np.moveaxis(array, 2, 0) if "planarconfig" in layout else array
    tifffile.imwrite("a.tif", stored, photometric="rgb", compression=compression, **layout)
    assert np.array_equal(impro.read("a.tif"), array)


def test_min_is_white_palette_and_premultiplied_alpha():
    tifffile.imwrite("white.tif", np.array([[0, 200]], np.uint8), photometric="miniswhite")
    assert impro.read("white.tif").pixels.tolist() == [[255, 55]]
    table = noise(3, 256)
    tifffile.imwrite("palette.tif", np.array([[3, 9]], np.uint8), colormap=table.astype("u2") * 257)
    assert impro.read("palette.tif").pixels.tolist() == [table.T[[3, 9]].tolist()]
    tifffile.imwrite(
        "alpha.tif", np.array([[[10, 20, 30, 51]]], np.uint8), extrasamples=["assocalpha"]
    )
    assert impro.read("alpha.tif").pixels.tolist() == [[[50, 100, 150, 51]]]


def test_a_largest_sample_is_not_taken_for_white():
    tifffile.imwrite("a.tif", np.array([[3, 90]], np.uint8), extratags=[(281, "H", 1, 90, True)])
    assert impro.read("a.tif").maxval == 255


def test_pages_of_different_kinds_without_their_thumbnails(cli):
    pages = [photo(), noise(3, 4, dtype="uint16")]
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(pages[0]), tiff.write(pages[0][::4, ::4], subfiletype=1), tiff.write(pages[1])
    cli("read a.tif then write b.tif --compression lzw")
    with tifffile.TiffFile("b.tif") as tiff:
        assert all(np.array_equal(p.asarray(), e) for p, e in zip(tiff.pages, pages, strict=True))


def test_three_grey_slices_are_not_one_rgb_page(cli):
    with open("a.pgm", "wb") as file:
        file.write(pgm(noise(4, 5)) * 3)
    cli("read a.pgm then write a.tif")
    with tifffile.TiffFile("a.tif") as tiff:
        assert [page.shape for page in tiff.pages] == [(4, 5)] * 3


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_an_imagej_stack(cli, channels):
    stack = noise(2, 5, channels, 6, 8, dtype="uint16")
    told = {"axes": "TZCYX", "unit": "um", "spacing": 1.5, "finterval": 2.0}
    tifffile.imwrite("a.tif", stack, metadata=told, **IMAGEJ)
    frames = list(impro.read_all("a.tif"))
    assert dict(frames[7].fields) == {"z": 2, "t": 1}
    assert frames[7].layout == ("bands" if channels > 1 else "gray")
    assert np.array_equal(np.atleast_3d(frames[7]), np.moveaxis(stack[1, 2], 0, 2))
    cli("read a.tif then write b.tif then where t=1 then resize 50% then write c.tif")
    with tifffile.TiffFile("b.tif") as same, tifffile.TiffFile("c.tif") as small:
        assert np.array_equal(same.asarray(), stack.squeeze())
        assert same.series[0].axes == "TZCYX".replace("C" * (channels == 1), "")
        assert (same.imagej_metadata["spacing"], same.imagej_metadata["unit"]) == (1.5, "um")
        assert (same.pages.first.resolution, small.pages.first.resolution) == ((4, 4), (2, 2))
        assert small.imagej_metadata["slices"] == 5


def test_an_ome_stack_in_another_order(cli):
    stack = noise(2, 3, 4, 6, 8, dtype="uint16")
    told = {"axes": "CZTYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0}
    tifffile.imwrite(
        "a.ome.tif",
        stack,
        photometric="minisblack",
        metadata=told | {"Channel": {"Name": ["DAPI", "GFP"]}},
    )
    cli("read a.ome.tif then write b.tif then resize 200% then write c.tif")
    with tifffile.TiffFile("b.tif") as same, tifffile.TiffFile("c.tif") as large:
        assert same.series[0].axes == "TZCYX"
        assert np.array_equal(same.asarray(), stack.transpose(2, 1, 0, 3, 4))
        for text in ('PhysicalSizeX="0.25"', 'PhysicalSizeZ="2.0"', 'Name="GFP"'):
            assert text in large.ome_metadata


def test_an_rgb_stack_and_a_projection(cli):
    stack = noise(4, 6, 8, 3)
    tifffile.imwrite("a.tif", stack, metadata={"axes": "ZYXS"}, **IMAGEJ)
    cli("read a.tif then write b.tif then max --by file then write out/")
    assert np.array_equal(tifffile.imread("b.tif"), stack)
    assert np.array_equal(tifffile.imread("out/a.tif"), stack.max(axis=0))


def test_a_raw_file_under_any_name_is_refused():
    save("a.tif", photo(), tiffinfo={50706: b"\1\4\0\0"})
    with pytest.raises(impro.ImproError, match="camera raw"):
        impro.read("a.tif")


def pages(path, arrays, description):
    """Pages under a description that another program copied without reading it."""
    with tifffile.TiffWriter(path, ome=False) as tiff:
        for array in arrays:
            tiff.write(array, description=description, metadata=None)


@pytest.mark.parametrize("count", [1, 3, 4, 6])
@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_pages_count_for_more_than_a_stale_description(flavour, count):
    tifffile.imwrite(
        "stack.tif",
        noise(4, 5, 6),
        photometric="minisblack",
        metadata={"axes": "ZYX"},
        **{flavour: True},
    )
    arrays = noise(count, 5, 6, seed=1)
    pages("a.tif", arrays, tifffile.tiffcomment("stack.tif"))
    assert np.array_equal(list(impro.read_all("a.tif")), arrays)


def test_a_stack_with_one_directory():
    stack = noise(6, 80, 90)
    tifffile.imwrite("a.tif", stack, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    assert np.array_equal(list(impro.read_all("a.tif")), stack)
    os.truncate("a.tif", stack.nbytes // 2)
    with pytest.raises(impro.ImproError, match="truncated"):
        list(impro.read_all("a.tif"))


def test_the_series_of_an_ome_file_stay_apart(cli):
    series = [noise(3, 2, 5, 6), noise(2, 7, 4)]
    with tifffile.TiffWriter("a.ome.tif") as tiff:
        for array, axes in zip(series, ("ZCYX", "CYX"), strict=True):
            tiff.write(array, photometric="minisblack", metadata={"axes": axes})
    cli("read a.ome.tif then write b.tif")
    with tifffile.TiffFile("b.tif") as tiff:
        assert all(np.array_equal(s.asarray(), e) for s, e in zip(tiff.series, series, strict=True))


def test_cmyk_with_alpha():
    inks = np.array([[[255, 0, 0, 0, 9], [0, 0, 0, 255, 200]]], np.uint8)
    tifffile.imwrite(
        "a.tif", inks, photometric="separated", planarconfig="contig", extrasamples=["unassalpha"]
    )
    assert impro.read("a.tif").pixels.tolist() == [[[0, 159, 227, 9], [29, 29, 29, 200]]]
