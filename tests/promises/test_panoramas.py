"""A 360° photo stays one, as ExifTool reads it."""

from pathlib import Path

import PIL.Image
import pytest

from kit import photo

SIZES = (
    *("FullPanoWidthPixels", "FullPanoHeightPixels"),
    *("CroppedAreaImageWidthPixels", "CroppedAreaImageHeightPixels"),
    *("CroppedAreaLeftPixels", "CroppedAreaTopPixels"),
)
WHOLE, PART = (600, 300, 600, 300, 0, 0), (1000, 500, 600, 300, 100, 40)


def make(sizes=WHOLE, size=(600, 300), elements=False, orientation=1, **more):
    tags = {"ProjectionType": "equirectangular", **dict(zip(SIZES, sizes, strict=False)), **more}
    if elements:
        body = ">" + "".join(f"<P:{name}>{value}</P:{name}>" for name, value in tags.items())
    else:
        body = "".join(f' P:{name}="{value}"' for name, value in tags.items()) + ">"
    packet = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:P="http://ns.google.com/photos/1.0/panorama/"{body}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    exif = PIL.Image.Exif()
    exif[274] = orientation
    PIL.Image.fromarray(photo(*size[::-1])).save("a.jpg", xmp=packet.encode(), exif=exif)


@pytest.fixture
def pano(exiftool):
    def read(path):
        tags = exiftool(path).items()
        return {name.partition(":")[2]: v for name, v in tags if name.startswith("XMP-GPano:")}

    return read


def sizes_of(tags):
    return tuple(map(tags.get, SIZES))


@pytest.mark.parametrize("elements", [False, True])
@pytest.mark.parametrize(
    ("old", "steps", "new"),
    [
        (WHOLE, "resize 50%", (300, 150, 300, 150, 0, 0)),
        (WHOLE, "resize 11%", (66, 33, 66, 33, 0, 0)),  # decoded at an eighth, with partial pixels
        (WHOLE, "crop 200x100 --at 50,80", (600, 300, 200, 100, 50, 80)),
        (WHOLE, "crop 200x100 --at 50,80 then resize 50%", (300, 150, 100, 50, 25, 40)),
        (WHOLE, "rotate 90 then rotate 270", WHOLE),
        (PART, "resize 50% then crop 100x50 --at 10,20", (500, 250, 100, 50, 60, 40)),
        (PART, "pad 20", (1000, 500, 640, 340, 80, 20)),
        (PART, "rotate 180", (1000, 500, 600, 300, 300, 160)),
        (PART, "sharpen then gray", PART),
        ((1000, 500, 600, 300, 900, 0), "crop 100x300 --at 300,0", (1000, 500, 100, 300, 200, 0)),
        ((4000, 2000, 2400, 1200, 400, 160), "resize 50%", (500, 250, 300, 150, 50, 20)),
        ((), "crop 200x100 --at 50,80", (600, 300, 200, 100, 50, 80)),
        ((), "resize 50%", (None,) * 6),
    ],
)
def test_the_tags_follow_the_geometry(cli, pano, old, steps, new, elements):
    make(old, elements=elements)
    assert "360" not in cli(f"read a.jpg then {steps} then write b.jpg").err
    tags = pano("b.jpg")
    assert (tags["ProjectionType"], sizes_of(tags)) == ("equirectangular", new)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "avif", "jxl", "jp2"])
def test_every_format_with_xmp_keeps_them(cli, pano, suffix):
    make(PART)
    cli(f"read a.jpg then resize 10% then write b.{suffix}")
    assert sizes_of(pano(f"b.{suffix}")) == (100, 50, 60, 30, 10, 4)


def test_they_count_on_the_upright_picture(cli, pano):
    make(PART, size=(300, 600), orientation=6)
    cli("read a.jpg then crop 100x100 --at 10,20 then write b.jpg")
    assert sizes_of(pano("b.jpg")) == (1000, 500, 100, 100, 110, 60)


def test_the_valid_rectangle_follows_and_a_mirror_loses_the_heading(cli, pano):
    valid = {"Left": 100, "Top": 20, "Width": 400, "Height": 200}
    valid = {f"LargestValidInteriorRect{name}": value for name, value in valid.items()}
    make(PoseHeadingDegrees=43, **valid)
    cli("read a.jpg then crop 300x300 --at 0,0 then resize 50% then write b.jpg")
    tags = pano("b.jpg")
    assert ([tags[name] for name in valid], tags["PoseHeadingDegrees"]) == ([50, 10, 100, 100], 43)
    cli("read a.jpg then rotate 180 then write c.jpg")
    assert "PoseHeadingDegrees" not in pano("c.jpg")


def test_a_cylinder_counts_from_the_horizon(cli, pano):
    make((2000, 300, 600, 300, 0, -150), ProjectionType="cylindrical")
    cli("read a.jpg then crop 600x200 --at 0,100 then resize 50% then write b.jpg")
    assert sizes_of(pano("b.jpg"))[2:] == (300, 100, 0, -25)


@pytest.mark.parametrize("steps", ["rotate 90", "rotate 5", "pad 10"])
def test_tags_that_cannot_be_true_go_but_never_from_the_original(cli, pano, steps):
    make()
    before = Path("a.jpg").read_bytes()
    assert "360° view no longer true" in cli(f"read a.jpg then {steps} then write b.jpg").err
    assert not pano("b.jpg")
    in_place = f"{steps} then write a.jpg --overwrite"
    assert "strip --all" in cli(f"read a.jpg then {in_place}", 1).err
    assert Path("a.jpg").read_bytes() == before
    cli(f"read a.jpg then strip --all then {in_place}")


def test_tags_that_another_programs_crop_left_are_not_made_to_look_true(cli, pano):
    make(size=(600, 200))
    assert "did not fit" in cli("read a.jpg then resize 50% then write b.jpg").err
    assert not pano("b.jpg")


@pytest.mark.parametrize("value", ["0", "-5", "nan", "1e99", "wide"])
def test_nonsense_in_a_tag_fails_no_file(cli, value):
    for index in range(len(SIZES)):
        make((*PART[:index], value, *PART[index + 1 :]))
        cli("read a.jpg then crop 50x50 then write b.jpg --overwrite")


@pytest.mark.parametrize("steps", ["strip then resize 50%", "resize 50% then strip"])
def test_strip_keeps_the_geometry_alone(cli, pano, steps):
    make(PART, PoseHeadingDegrees=43, FirstPhotoDate="2024-05-31", StitchingSoftware="Ann's")
    cli(f"read a.jpg then {steps} then write b.jpg")
    tags = pano("b.jpg")
    assert (set(tags), sizes_of(tags)) == ({"ProjectionType", *SIZES}, (500, 250, 300, 150, 50, 20))


def test_resizing_in_place_without_the_location_keeps_them(cli, pano):
    make()
    cli("read a.jpg then strip --location then resize 50% then write a.jpg --overwrite")
    assert sizes_of(pano("a.jpg")) == (300, 150, 300, 150, 0, 0)
