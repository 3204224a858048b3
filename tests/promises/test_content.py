"""In place, a file keeps its content or is left as it was. No `strip` changes that."""

import json
from pathlib import Path

import av
import numpy as np
import pikepdf
import pytest
from astropy.io import fits
from pikepdf import Array, Dictionary, Name

from kit import load, noise, photo, plugin, save

FILM = "ffmpeg -v error -f lavfi -i testsrc2=64x48:10:0.5"
STRIPS = ("strip", "strip --location", "strip --extras", "strip --location --extras")
WORDS = b"BT /F 9 Tf 5 5 Td (Dear Ann) Tj ET"


def refusal(cli, name, steps, reading=""):
    """The error of a line in place, which must leave the file alone."""
    before = Path(name).read_bytes()
    errors = cli(f"read {name} {reading} then {steps} then write {name} --overwrite", 1).err
    assert Path(name).read_bytes() == before
    return errors.splitlines()[-1]


def assert_guarded(cli, name, what):
    for steps in ("flip", "strip", *(f"flip then {strip}" for strip in STRIPS)):
        error = refusal(cli, name, steps)
        assert (what in error, error.endswith("write it elsewhere")) == (True, True), error
    assert what in cli(f"read {name} then flip then write out/{name}").err
    before = Path(name).read_bytes()
    cli(f"read {name} then write {name} --overwrite")
    assert Path(name).read_bytes() == before


def probed(program, name):
    return json.loads(program(f"ffprobe -v error -show_streams -of json {name}"))["streams"]


@pytest.mark.parametrize(
    ("options", "what"),
    [
        ("-map 0 -map 0 a.mp4", "other video tracks"),
        ("-map 0 -map 0 a.webm", "other video tracks"),
        ("-i a.srt -c:s mov_text a.mp4", "subtitles"),
        ("-i a.srt a.webm", "subtitles"),
        ("-i chapters.txt -map_chapters 1 a.mp4", "chapters"),
        ("-i chapters.txt -map_chapters 1 a.webm", "chapters"),
        ("-i a.jpg -map 0 -map 1 -c:v:1 copy -disposition:v:1 attached_pic a.mp4", "cover art"),
        ("-timecode 01:00:00:00 a.mp4", "data tracks"),
        ("-metadata:s:v stereo_mode=left_right a.webm", "3D view"),
    ],
)
def test_a_films_other_tracks(cli, program, options, what):
    Path("a.srt").write_text("1\n00:00:00,000 --> 00:00:00,400\nHello\n")
    Path("chapters.txt").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=4\n")
    save("a.jpg", photo())
    program(f"{FILM} {options}")
    assert_guarded(cli, options.split()[-1], what)


def test_a_films_attachments(cli, program):
    Path("a.txt").write_text("notes")
    program(f"{FILM} -attach a.txt -metadata:s:t mimetype=text/plain -f matroska a.webm")
    assert "attachments" in refusal(cli, "a.webm", "flip then strip")


def test_captions_among_a_films_frames(cli, program):
    program(f"{FILM} -bf 0 a.h264")
    caption = b"\xb5\x001GA94\x03\xc1\xff\xfcHi\xff"  # as ATSC A/53 puts one into H.264
    unit, key_frame = b"\0\0\1\x06\x04" + bytes([len(caption)]) + caption + b"\x80", b"\0\0\1\x65"
    Path("a.h264").write_bytes(Path("a.h264").read_bytes().replace(key_frame, unit + key_frame, 1))
    program("ffmpeg -v error -i a.h264 -c copy a.mp4")
    assert b"A53" in program("ffprobe -v error -show_frames a.mp4")
    assert_guarded(cli, "a.mp4", "captions")


def test_a_films_tags_go_only_with_strip(cli, program):
    program(f"{FILM} -metadata album=Summer a.mp4")
    assert "other tags" in refusal(cli, "a.mp4", "flip")
    cli("read a.mp4 then flip then strip then write a.mp4 --overwrite")
    with av.open("a.mp4") as container:
        assert "album" not in container.metadata


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
@pytest.mark.parametrize("chroma", ["yuv420p", "yuv422p", "yuv444p"])
def test_a_plain_film_keeps_its_chroma_and_language(cli, program, suffix, chroma):
    program(f"{FILM} -pix_fmt {chroma} -metadata:s:v language=fra a.{suffix}")
    cli(f"read a.{suffix} then flip then write a.{suffix} --overwrite")
    (stream,) = probed(program, f"a.{suffix}")
    assert (stream["pix_fmt"], stream["tags"]["language"]) == (chroma, "fra")


@pytest.mark.parametrize(
    ("options", "what", "advice"),
    [
        ("-c:v libx265 -pix_fmt yuv420p12le a.mp4", "depth of 12 bits", "depth 8"),
        ("-vf format=yuva420p,lutyuv=a=99 a.webm", "`flatten`", "flatten"),
    ],
)
def test_a_films_depth_and_alpha_go_only_by_name(cli, program, options, what, advice):
    program(f"{FILM} {options}")
    name = options.split()[-1]
    assert what in refusal(cli, name, "flip")
    refusal(cli, name, "flip then strip")
    cli(f"read {name} then flip then {advice} then write {name} --overwrite")


@pytest.mark.parametrize(
    ("pixels", "name", "advice"),
    [
        (photo(channels=4), "a.jpg", "flatten"),
        (noise(9, 9, dtype="uint16"), "a.bmp", "depth 8"),
        (photo(), "a.pgm", "gray"),
    ],
)
def test_so_do_those_of_a_picture_under_another_formats_name(cli, pixels, name, advice):
    save(name, pixels, format="PNG")
    assert f"`{advice}`" in refusal(cli, name, "flip")
    cli(f"read {name} then flip then {advice} then write {name} --overwrite")


@pytest.mark.parametrize(
    ("steps", "name"),
    [("depth 16", "a.jpg"), ("mask m.png --transparent", "a.jpg"), ("rgb", "a.pgm")],
)
def test_what_only_a_step_added_may_go(cli, steps, name):
    save(name, photo(channels=1)), save("m.png", photo(channels=1))
    cli(f"read {name} then {steps} then write {name} --overwrite")


def scan(marks=b"", page=(64, 48), change=None, **saving):
    """Write a.pdf: a picture of 64x48 points, and then the marks."""
    pdf = pikepdf.new()
    added = pdf.add_blank_page(page_size=page)
    picture = pdf.make_stream(photo().tobytes(), Subtype=Name.Image, Width=64, Height=48)
    picture.ColorSpace, picture.BitsPerComponent = Name.DeviceRGB, 8
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    added.Resources = Dictionary(XObject=Dictionary(A=picture), Font=Dictionary(F=font))
    added.Contents = pdf.make_stream(b"q 64 0 0 48 0 0 cm /A Do Q " + marks)
    if change:
        change(pdf)
    pdf.save("a.pdf", **saving)


def on_page(**entries):
    return lambda pdf: [setattr(pdf.pages[0], key, value) for key, value in entries.items()]


def in_catalogue(**entries):
    return lambda pdf: [setattr(pdf.Root, key, value) for key, value in entries.items()]


def with_bookmark(pdf):
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem("Start", 0))


def with_attachment(pdf):
    pdf.attachments["notes.txt"] = b"notes"


def in_inks(pdf):
    picture = pdf.pages[0].Resources.XObject.A
    picture.write(photo(channels=4).tobytes())
    picture.ColorSpace = Name.DeviceCMYK


def with_words_on_a_second_page(pdf):
    added = pdf.add_blank_page(page_size=(64, 48))
    added.Resources, added.Contents = pdf.pages[0].Resources, pdf.make_stream(WORDS)


LINK = Dictionary(Subtype=Name.Link, Rect=[0, 0, 9, 9])
SIGNATURE = Dictionary(Fields=[Dictionary(FT=Name.Sig, T="Ann")])


@pytest.mark.parametrize(
    ("how", "what"),
    [
        ({"marks": WORDS}, "text and drawings"),
        ({"marks": b"3 Tr " + WORDS.replace(b"5 5", b"50 5")}, "searchable text"),  # off the page
        ({"marks": b"0 0 m 9 9 l S"}, "text and drawings"),
        ({"marks": b"9 0 0 9 0 0 cm /A Do"}, "original pictures"),
        ({"change": with_words_on_a_second_page}, "text and drawings"),
        ({"page": (64, 56)}, "page margins"),
        ({"change": on_page(TrimBox=[4, 4, 60, 44])}, "page boxes"),
        ({"change": on_page(UserUnit=2)}, "page scale"),
        ({"change": on_page(Annots=[LINK])}, "annotations or links"),
        ({"change": in_catalogue(AcroForm=SIGNATURE)}, "form or signatures"),
        ({"change": in_catalogue(PageLabels={"/Nums": [0, {"/S": Name.r}]})}, "page labels"),
        ({"change": in_catalogue(Unheard=1)}, "/Unheard"),
        ({"change": with_bookmark}, "bookmarks"),
        ({"change": with_attachment}, "attachments"),
        ({"change": in_inks}, "original colours"),
        ({"encryption": pikepdf.Encryption(owner="Ann", user="")}, "encryption"),
    ],
)
def test_what_a_pdf_holds_beside_its_scans(cli, how, what):
    scan(**how)
    assert_guarded(cli, "a.pdf", what)


ANEW = """
def anew(image: Image) -> Image:
    return Image(image.pixels)

def wiped(image: Image) -> Image:
    return image.with_metadata(blocks=())

def all_anew(images: Iterable[Image]) -> Frames:
    return Frames(Image(image.pixels) for image in images)
"""


@pytest.mark.parametrize(
    "steps",
    [
        *("anew", "wiped", "all-anew --by file", "montage --by file", "max --by file"),
        *("frames 0", "stack --by file", "split then merge --by file", "blur 3"),
        "keep raw then strip then use raw",
    ],
)
@pytest.mark.parametrize("reading", ["", "--dpi 72"])
def test_there_is_no_way_round(cli, program, steps, reading):
    scan(b"3 Tr " + WORDS)
    steps = f"{steps} then strip {plugin('p.py', ANEW)}"
    done = cli(f"read a.pdf {reading} then {steps} then write a.pdf --overwrite", None)
    assert not done.status or "text" in done.err.splitlines()[-1]
    assert b"Dear Ann" in program("pdftotext a.pdf -")


def test_a_plain_scan_keeps_its_size_and_information(cli, program):
    def change(pdf):
        pdf.docinfo.update({"/CreationDate": "D:20010203040506Z", "/Case": "17"})
        pdf.Root.Outlines, pdf.Root.PageMode = Dictionary(Count=0), Name.UseNone
        on_page(Annots=Array(), MediaBox=[0, 0, 32, 24], CropBox=[0, 0, 32, 24])(pdf)
        pdf.pages[0].Contents.write(b"32 0 0 24 0 0 cm /A Do")

    scan(change=change)
    cli("read a.pdf then flip then write a.pdf --overwrite")
    told = program("pdfinfo -custom -isodates a.pdf").decode().split()
    assert {"2001-02-03T04:05:06Z", "Case:", "17"} <= set(told)
    cli("read a.pdf then strip then write a.pdf --overwrite")
    told = program("pdfinfo -isodates a.pdf").decode()
    assert ("32 x 24 pts" in told, "2001" in told) == (True, False)
    program("pdfimages -png a.pdf page")
    assert np.array_equal(load("page-000.png"), photo()[:, ::-1])


def test_a_pdfs_xmp_goes_only_with_strip(cli):
    def change(pdf):
        with pdf.open_metadata(update_docinfo=False) as packet:
            packet["dc:rights"] = "Mine"

    scan(change=change)
    assert "XMP" in refusal(cli, "a.pdf", "flip")
    cli("read a.pdf then flip then strip --extras then write a.pdf --overwrite")


SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRPIX1": 3.0, "CRVAL1": 10.7, "CDELT1": -0.1}


@pytest.mark.parametrize("is_in_primary", [False, True])
def test_sky_coordinates(cli, is_in_primary):
    units = [fits.PrimaryHDU(), fits.ImageHDU(noise(9, 9))]
    units[not is_in_primary].header.update(SKY)
    fits.HDUList(units).writeto("a.fits")
    for steps in ("strip", "flip then strip", "shift 1,1 --wrap"):
        assert "sky coordinates" in refusal(cli, "a.fits", steps)
    cli("read a.fits then add 1 then blur 1 then strip --extras then write a.fits --overwrite")
    assert SKY.items() <= dict(fits.getheader("a.fits", int(not is_in_primary))).items()
    cli("read a.fits then strip then write b.fits")
    assert b"CRVAL1" not in Path("b.fits").read_bytes()


@pytest.mark.parametrize(
    ("unit", "tail", "what"),
    [
        (fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1])]), b"", "tables"),
        (fits.ImageHDU(name="ERR"), b"", "extensions without data"),
        (fits.ImageHDU(noise(3, 3)), b"an observer's notes", "data after the last"),
    ],
)
@pytest.mark.filterwarnings("ignore:Error validating header")
def test_what_a_fits_file_holds_beside_its_pictures(cli, unit, tail, what):
    fits.HDUList([fits.PrimaryHDU(noise(9, 9)), unit]).writeto("a.fits")
    Path("a.fits").write_bytes(Path("a.fits").read_bytes() + tail)
    assert_guarded(cli, "a.fits", what)


@pytest.mark.parametrize("shape", [(1, 1, 5, 7), (1, 3, 5, 7), (2, 3, 2, 5, 7)])
def test_a_cube_keeps_its_axes(cli, shape):
    fits.writeto("a.fits", cube := noise(*shape, dtype="float32"))
    cli("read a.fits then flip then write a.fits --overwrite")
    assert np.array_equal(fits.getdata("a.fits"), cube[..., ::-1])
