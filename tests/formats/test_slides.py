"""Whole-slide files and microscopes' TIFFs, laid out as their makers lay them out."""

import io
import re
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

import impro
from kit import apart, noise, photo, strips_of

TISSUE, LABEL = photo(96, 128), noise(20, 30, 3)
TILED = {"tile": (32, 32), "metadata": None, "compression": "zlib"}
PER_CM = {"resolution": (40000, 40000), "resolutionunit": "centimeter"}
SECRET = "PATIENT-4711"


def text_tag(code, text):
    return code, "s", 0, text, True


def packet(text):
    return [(700, "B", len(text), text.encode(), True)]


def aperio(tiff):
    head = "Aperio Image Library v12.0.15\r\n"
    tiff.write(TISSUE, description=f"{head}128x96|MPP = 0.2500|Barcode = {SECRET}", **TILED)
    tiff.write(TISSUE[::3, ::3], description=f"{head}128x96 -> 43x32", metadata=None)
    tiff.write(TISSUE[::4, ::4], description=f"{head}128x96 -> 32x24", **TILED)
    tiff.write(LABEL, description=f"{head}label 30x20", metadata=None)
    tiff.write(LABEL, description=f"{head}macro 30x20", metadata=None, subfiletype=9)


def hamamatsu(tiff):
    for pixels, magnification in ((TISSUE, 40), (TISSUE[::4, ::4], 10), (noise(99, 300, 3), -1)):
        own = [(65420, "I", 1, 1, True), (65421, "f", 1, magnification, True)]
        own += [(65424, "i", 1, 0, True), text_tag(271, "Hamamatsu"), text_tag(65427, SECRET)]
        tiff.write(pixels, extratags=own, metadata=None, **PER_CM)


def leica(tiff):
    def image(view, *levels):
        listed = "".join(
            f'<dimension sizeX="{w}" sizeY="{h}" r="{r}" ifd="{n}"/>'
            for r, (w, h, n) in enumerate(levels)
        )
        return (
            f"<image><pixels>{listed}</pixels><view {view}/><scanSettings><illuminationSettings>"
            "<illuminationSource>brightfield</illuminationSource>"
            "</illuminationSettings><objectiveSettings><objective>40</objective>"
            "</objectiveSettings></scanSettings></image>"
        )

    glass = 'sizeX="90000" sizeY="60000"'
    overview = image(f'{glass} offsetX="0" offsetY="0"', (30, 20, 0))
    area = image('sizeX="32000" sizeY="24000" offsetX="0" offsetY="0"', (128, 96, 1), (32, 24, 2))
    description = (
        '<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f"<collection {glass}><barcode>{SECRET}</barcode>{overview}{area}</collection></scn>"
    )
    tiff.write(LABEL, description=description, **TILED)
    tiff.write(TISSUE, **TILED), tiff.write(TISSUE[::4, ::4], **TILED)


def philips(tiff):
    def scan(kind, name, value):
        return (
            f'<DataObject ObjectType="DPScannedImage"><Attribute Name="PIM_DP_IMAGE_TYPE">{kind}'
            f'</Attribute><Attribute Name="{name}">{value}</Attribute></DataObject>'
        )

    scans = scan("MACROIMAGE", "DICOM_PIXEL_SPACING", '"0.04" "0.04"')
    scans += scan("WSI", "DICOM_PIXEL_SPACING", '"0.00025" "0.00025"')
    scans += scan("LABELIMAGE", "PIM_DP_IMAGE_DATA", SECRET)
    description = (
        '<DataObject ObjectType="DPUfsImport"><Attribute Name="PIM_DP_SCANNED_IMAGES">'
        f"<Array>{scans}</Array></Attribute></DataObject>"
    )
    tiff.write(TISSUE, description=description, software="Philips DP v1.0", **TILED)
    tiff.write(TISSUE[:64, :64], description="level=1 mag=20", **TILED)
    tiff.write(LABEL, description="Label", metadata=None)


def ventana(tiff, pixels=TISSUE, joints=()):
    scanner = packet(f'<Metadata><iScan ScanRes="0.25" Barcode1D="{SECRET}"/></Metadata>')
    tiff.write(LABEL, description="Label Image", extratags=scanner, **TILED)
    tiff.write(TISSUE[::3, ::3], description="Thumbnail", metadata=None)
    tiff.write(pixels, description="level=0 mag=40 quality=90", extratags=joints, **TILED)
    tiff.write(pixels[::2, ::2], description="level=1 mag=20 quality=90", **TILED)


def akoya(tiff, channels=((TISSUE, ""),)):
    def write(pixels, kind, more="", **options):
        description = (
            '<?xml version="1.0" encoding="utf-16"?><PerkinElmer-QPI-ImageDescription>'
            f"<ImageType>{kind}</ImageType><Barcode>{SECRET}</Barcode>{more}"
            "</PerkinElmer-QPI-ImageDescription>"
        )
        tiff.write(pixels, description=description, software="PerkinElmer-QPI", **options)

    for pixels, more in channels:
        write(pixels, "FullResolution", more, **TILED, **PER_CM)
    write(TISSUE[::3, ::3], "Thumbnail", metadata=None)
    for pixels, more in channels:
        write(pixels[::2, ::2], "ReducedResolution", more, subfiletype=1, **TILED)
    write(LABEL, "Overview", metadata=None), write(LABEL, "Label", metadata=None)


def pyramidal_ome(tiff):
    told = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    tiff.write(TISSUE, subifds=1, tile=(32, 32), metadata=told)
    tiff.write(TISSUE[::2, ::2], subfiletype=1, tile=(32, 32))
    tiff.write(TISSUE[::4, ::4], tile=(32, 32))
    tiff.write(LABEL, metadata={"Name": "label image"})
    tiff.write(LABEL, metadata={"Name": "thumbnail"})


def unmarked_pyramid(tiff):
    for step in (1, 2, 3, 8):
        tiff.write(TISSUE[::step, ::step], **TILED, **PER_CM)
    tiff.write(LABEL, description="Label", metadata=None)


SLIDES = [aperio, hamamatsu, leica, philips, ventana, akoya, pyramidal_ome, unmarked_pyramid]


def slide(layout, *arguments):
    with tifffile.TiffWriter("a.tif", ome=layout is pyramidal_ome) as tiff:
        layout(tiff, *arguments)
    return "a.tif"


@pytest.mark.parametrize("layout", SLIDES)
def test_a_slide_is_one_picture_with_its_pixel_size_and_without_its_label(cli, layout):
    (image,) = impro.read_all(slide(layout))
    assert (image.layout, image.fields) == ("rgb", {})
    assert np.array_equal(image, TISSUE)
    assert image.metadata.resolution.per("um")[:2] == pytest.approx((4, 4))
    cli("read a.tif then resize 50% then write b.tif then write b.png")
    assert len(tifffile.TiffFile("b.tif").pages) == 1
    assert impro.read("b.tif").metadata.resolution.per("um")[:2] == pytest.approx((2, 2))
    assert SECRET.encode() not in Path("b.tif").read_bytes() + Path("b.png").read_bytes()
    assert "would lose" in cli("read a.tif then flip then write a.tif --overwrite", status=1).err


@pytest.mark.parametrize("layout", SLIDES)
@pytest.mark.parametrize("share", [0.5, 0.9, 0.99])
def test_a_cut_slide_is_refused(cli, layout, share):
    data = Path(slide(layout)).read_bytes()
    Path("a.tif").write_bytes(data[: int(len(data) * share)])
    cli("read a.tif then crop 8x8 --at 0,0 then stats", status=1)


def test_tiled_pages_of_other_sizes_are_no_pyramid():
    with tifffile.TiffWriter("a.tif") as tiff:
        for pixels in (TISSUE, TISSUE, TISSUE[:48, :50]):
            tiff.write(pixels, **TILED)
    assert len(list(impro.read_all("a.tif"))) == 3


def test_the_pages_of_a_fluorescence_slide_are_named_bands():
    told = ["<Name>DAPI</Name><Color>0,0,255</Color>", "<Name>Cy3</Name><Color>255,255,0</Color>"]
    planes = noise(2, 96, 128, dtype="uint16")
    (image,) = impro.read_all(slide(akoya, list(zip(planes, told, strict=True))))
    assert np.array_equal(image, np.dstack(planes))
    assert image.metadata.channel_names == ("DAPI", "Cy3")
    assert image.metadata.channel_colors == ((0, 0, 255), (255, 255, 0))


def overlapping(tiff):
    """Two rows of three tiles, which are numbered in a serpentine from the bottom left."""
    pairs = [("RIGHT", 1, 2), ("RIGHT", 2, 3), ("RIGHT", 6, 5), ("RIGHT", 5, 4), ("UP", 1, 6)]
    joints = "".join(
        f'<TileJointInfo Direction="{way}" Tile1="{one}" Tile2="{two}" Confidence="90" '
        f'OverlapX="{6 * (way == "RIGHT")}" OverlapY="{4 * (way == "UP")}"/>'
        for way, one, two in pairs
    )
    told = (
        '<EncodeInfo><SlideStitchInfo><ImageInfo AOIScanned="1" Width="32" Height="32" NumRows="2"'
        f' NumCols="3" Pos-X="0" Pos-Y="50">{joints}</ImageInfo></SlideStitchInfo>'
        '<AoiOrigin><AOI0 OriginX="0" OriginY="0"/></AoiOrigin></EncodeInfo>'
    )
    tiles = [np.hstack([TISSUE[y : y + 32, x : x + 32] for x in (0, 26, 52)]) for y in (0, 28)]
    ventana(tiff, np.vstack(tiles), packet(told))


def test_ventanas_overlapping_tiles_are_joined(cli):
    with strips_of(500):
        cli(f"read {slide(overlapping)} then write a.png")
    assert np.array_equal(PIL.Image.open("a.png"), TISSUE[:60, :84])


def test_aperios_jpeg_2000_of_ycbcr_and_a_missing_tile():
    ycbcr = np.asarray(PIL.Image.fromarray(TISSUE[:32, :32]).convert("YCbCr"))
    tiles = iter([bytes(imagecodecs.jpeg2k_encode(ycbcr, codecformat="j2k", mct=False)), b""])
    told = TILED | {"compression": 33003, "description": "Aperio Image Library"}
    tifffile.imwrite("a.tif", tiles, shape=(32, 64, 3), dtype="u1", photometric="rgb", **told)
    pixels = impro.read("a.tif").pixels
    assert apart(pixels[:, :32], TISSUE[:32, :32]) < 0.01
    assert pixels[:, 32:].min() == 255


def test_hamamatsus_one_jpeg_is_read_by_its_restart_markers(cli):
    PIL.Image.fromarray(TISSUE).save(
        file := io.BytesIO(), "JPEG", subsampling=0, restart_marker_blocks=4
    )
    data = file.getvalue()
    starts = [
        data.index(b"\xff\xda") + 14,
        *(m.end() for m in re.finditer(b"\xff[\xd0-\xd7]", data)),
    ]
    own = [(65420, "I", 1, 1, True), (65426, "I", len(starts), starts, True), text_tag(271, "H")]
    told = {"compression": "jpeg", "subsampling": (1, 1), "rowsperstrip": 96, "metadata": None}
    tifffile.imwrite("a.ndpi", iter([data]), shape=TISSUE.shape, dtype="u1", extratags=own, **told)
    with strips_of(500):
        cli("read a.ndpi then write a.png")
    assert np.array_equal(PIL.Image.open("a.png"), PIL.Image.open(file))


def record(fields, **values):
    made = np.zeros((), fields)
    for name, value in values.items():
        made[name] = value
    return made.tobytes()


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_lsm_has_bands_positions_and_a_calibration(compression):
    planes = noise(2, 4, 3, 10, 12)
    sizes = {"X": 12, "Y": 10, "Z": 4, "Channels": 3, "Time": 1, "P": 2}
    info = record(
        tifffile.TIFF.CZ_LSMINFO,
        MagicNumber=0x400494C,
        StructureSize=np.dtype(tifffile.TIFF.CZ_LSMINFO).itemsize,
        **{f"Dimension{axis}": size for axis, size in sizes.items()},
        VoxelSizeX=2e-7,
        VoxelSizeY=2e-7,
        VoxelSizeZ=1e-6,
    )
    told = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
    with tifffile.TiffWriter("a.lsm") as tiff:
        for number, plane in enumerate(planes.reshape(8, 3, 10, 12)):
            own = [] if number else [(34412, "B", len(info), info, True)]
            tiff.write(plane, extratags=own, compression=compression, **told)
            tiff.write(plane[:, :4, :4], subfiletype=1, **told)
    images = list(impro.read_all("a.lsm"))
    assert np.array_equal(images, np.moveaxis(planes, 2, -1).reshape(8, 10, 12, 3))
    assert (images[5].layout, images[5].fields) == ("bands", {"z": 1, "t": 0, "series": 1})
    assert images[5].metadata.resolution == (pytest.approx(5), pytest.approx(5), "um")
    assert images[5].metadata.block("slice spacing") == (1, "um")


def test_stk_has_its_planes_after_one_page_and_a_calibration():
    planes = noise(3, 10, 12, dtype="uint16")
    own = [
        (33628, "I", 8, [0] * 8, True),
        (33629, "2I", 9, [3, 2, 2450000, 0, 2450000, 0] * 3, True),
    ]
    tifffile.imwrite("a.stk", planes[0], extratags=own, metadata=None)
    data = bytearray(Path("a.stk").read_bytes() + planes[1:].tobytes())
    with tifffile.TiffFile("a.stk", is_stk=False) as tiff:
        settings, heights = (tiff.pages.first.tags[code] for code in (33628, 33629))
    end = len(data)
    struct.pack_into("<8I", data, settings.valueoffset, 3, 1, 4, end, 5, end, 6, end + 8)
    struct.pack_into("<I", data, settings.offset + 4, 4)  # it counts pairs, and the other planes
    struct.pack_into("<I", data, heights.offset + 4, 3)
    Path("a.stk").write_bytes(data + struct.pack("<3I3s", 1, 4, 3, b"um"))
    images = list(impro.read_all("a.stk"))
    assert np.array_equal(images, planes)
    assert images[2].metadata.resolution == (4, 4, "um")
    assert images[2].metadata.block("slice spacing") == (1.5, "um")


def test_fluoview_has_bands_and_a_calibration():
    planes = noise(2, 3, 10, 12, dtype="uint16")
    axes = [("X", 12, 0, 0.5, b"\xb5m"), ("Y", 10, 0, 0.5, b"\xb5m"), ("Z", 3, 0, 2, b"\xb5m")]
    axes += [("Ch", 2, 0, 1, ""), *[("", 1, 0, 0, "")] * 6]
    header = record(tifffile.TIFF.MM_HEADER, Dimensions=axes)
    own = [(34361, "B", len(header), header, True), (34362, "d", 8, [0] * 8, False)]
    tifffile.imwrite("a.tif", planes, photometric="minisblack", extratags=own, metadata=None)
    images = list(impro.read_all("a.tif"))
    assert np.array_equal(images, np.moveaxis(planes, 0, -1))
    assert images[0].metadata.resolution == (2, 2, "um")
