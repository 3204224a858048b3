"""A film or a PDF whose pictures are unchanged loses only what is private."""

import io
import json
from pathlib import Path

import pikepdf
import PIL.Image
import pytest
from pikepdf import Dictionary, Name

from kit import photo

IDLE, STRIP = "resize 5000x5000 --fit inside --no-enlarge", "strip --location"
FILM = "ffmpeg -v error -f lavfi -i testsrc2=96x64:10:1 -f lavfi -i sine=d=1"
PLACE = "-metadata location=+48.8584+002.2945/"
TEXT, PICTURE = b"BT /F 12 Tf 10 10 Td (Hello) Tj ET ", b"q 64 0 0 48 10 40 cm /A Do Q "


def checksums(program, name):
    lines = program(f"ffmpeg -v error -i {name} -map 0:v -map 0:a -f framemd5 -").splitlines()
    return sorted((line[:1], line[-32:]) for line in lines if not line.startswith(b"#"))


@pytest.mark.parametrize("steps", [IDLE, STRIP])
@pytest.mark.parametrize("kind", ["mp4", "webm"])
def test_a_film_keeps_its_frames_sound_and_title(cli, program, kind, steps):
    program(f"{FILM} {PLACE} -metadata title=Paris -metadata comment=geo:48.8584,2.29 a.{kind}")
    told = cli(f"read a.{kind} then {steps} then write b.{kind}").err
    assert ("GPS position" in told) == (steps == IDLE)
    assert checksums(program, f"b.{kind}") == checksums(program, f"a.{kind}")
    tags = program(f"exiftool -ee -a -n b.{kind}")
    assert b"Paris" in tags
    assert b"48.858" not in tags + Path(f"b.{kind}").read_bytes()


def test_a_film_keeps_its_turn_colours_chapters_and_harmless_subtitles(cli, program):
    for name, words in (("plain", "Hello"), ("drone", "GPS(2.2945,48.8584)")):
        Path(f"{name}.srt").write_text(f"1\n00:00:00,000 --> 00:00:01,000\n{words}\n")
    Path("parts").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=9\ntitle=One\n")
    program(f"{FILM} -vf setparams=color_primaries=smpte432:color_trc=bt709 plain.mp4")
    program(
        "ffmpeg -v error -i plain.mp4 -i drone.srt -i plain.srt -i parts -map 0 -map 1 -map 2 "
        "-map_chapters 3 -aspect 2:1 -c copy -c:s mov_text a.mp4"
    )
    program("exiftool -q -overwrite_original -Rotation=90 -XMP:GPSLatitude=48.8584 a.mp4")
    assert "subtitles" in cli(f"read a.mp4 then {IDLE} then write b.mp4").err
    told = json.loads(program("ffprobe -v error -show_streams -show_chapters -of json b.mp4"))
    video = told["streams"][0]
    assert (video["color_primaries"], video["side_data_list"][0]["rotation"]) == ("smpte432", -90)
    assert video["display_aspect_ratio"] == "2:1"
    assert told["chapters"][0]["tags"]["title"] == "One"
    assert b"Hello" in program("ffmpeg -v error -i b.mp4 -f srt -")
    assert b"GPS" not in Path("b.mp4").read_bytes()
    assert checksums(program, "b.mp4") == checksums(program, "a.mp4")


def test_a_film_is_replaced_only_if_the_line_gives_up_its_position(cli, program):
    program(f"{FILM} {PLACE} a.mp4")
    before, sums = Path("a.mp4").read_bytes(), checksums(program, "a.mp4")
    assert "strip --location" in cli(f"read a.mp4 then {IDLE} then write a.mp4 --overwrite", 1).err
    assert Path("a.mp4").read_bytes() == before
    cli(f"read a.mp4 then {STRIP} then write a.mp4 --overwrite --keep-location")
    assert b"GPS" not in program("exiftool -ee -a a.mp4")
    assert checksums(program, "a.mp4") == sums


def test_frames_that_an_edit_list_hides_still_go(cli, program):
    program(f"{FILM} whole.mp4")
    program(f"ffmpeg -v error -ss 0.5 -i whole.mp4 -c copy {PLACE} a.mp4")
    cli(f"read a.mp4 then {IDLE} then write b.mp4")
    stored = "ffprobe -v error -select_streams v -show_entries stream=nb_frames -of csv=p=0"
    assert (int(program(f"{stored} a.mp4")), int(program(f"{stored} b.mp4"))) == (10, 5)


@pytest.mark.parametrize("tag", [PLACE, ""])
def test_a_position_within_the_frames_still_goes(cli, program, tag):
    note = "086f3693-b7b3-4f2c-9653-21492feee5b8+GPSLatitude48.8584"
    program(f"{FILM} {tag} -bsf:v h264_metadata=sei_user_data={note} a.mp4")
    cli(f"read a.mp4 then {IDLE} then write b.mp4")
    assert b"GPSLatitude" in Path("a.mp4").read_bytes()
    assert b"GPSLatitude" not in Path("b.mp4").read_bytes()


def save_pdf(program, marks=TEXT + PICTURE, attaches=True):
    PIL.Image.fromarray(photo(48, 64)).save("a.jpg")
    program("exiftool -q -overwrite_original -GPSLatitude=48.8584 -GPSLatitudeRef=N a.jpg")
    with pikepdf.new() as pdf:
        page = pdf.add_blank_page(page_size=(128, 96))
        picture = pdf.make_stream(Path("a.jpg").read_bytes(), Filter=Name.DCTDecode)
        picture.Subtype, picture.ColorSpace = Name.Image, Name.DeviceRGB
        picture.Width, picture.Height, picture.BitsPerComponent = 64, 48, 8
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        page.Resources = Dictionary(Font=Dictionary(F=font), XObject=Dictionary(A=picture))
        page.Contents = pdf.make_stream(marks)
        with pdf.open_metadata() as xmp:
            xmp["dc:title"] = "Paris"
            xmp["{http://ns.adobe.com/exif/1.0/}GPSLatitude"] = "48.8584N"
        pdf.docinfo.Keywords = "geo:lat=48.8584"
        if attaches:
            pdf.attachments["photo.jpg"] = Path("a.jpg").read_bytes()
            pdf.attachments["track.txt"] = b"latitude: 48.8584"
            pdf.attachments["letter.txt"] = b"Dear all"
        pdf.save("a.pdf")


def unpacked(name):
    with pikepdf.open(name) as pdf:
        pdf.save(file := io.BytesIO(), qdf=True)
    return file.getvalue()


@pytest.mark.parametrize("steps", [IDLE, STRIP])
def test_a_pdf_keeps_its_text_picture_and_harmless_attachments(cli, program, steps):
    save_pdf(program)
    assert "attachments with a position" in cli(f"read a.pdf then {steps} then write b.pdf").err
    assert b"Hello" in program("pdftotext b.pdf -")
    assert program("pdftoppm b.pdf") == program("pdftoppm a.pdf")
    assert b"Paris" in program("pdfinfo -meta b.pdf")
    assert program("pdfdetach -list b.pdf").split()[-3:] == [b"files", b"1:", b"letter.txt"]
    assert not any(word in unpacked("b.pdf") for word in (b"48.8584", b"Exif"))


def test_a_pdf_is_replaced_only_if_the_line_gives_up_all_that_goes(cli, program):
    save_pdf(program)
    assert "attachments" in cli(f"read a.pdf then {STRIP} then write a.pdf --overwrite", 1).err
    save_pdf(program, attaches=False)
    assert "strip --location" in cli(f"read a.pdf then {IDLE} then write a.pdf --overwrite", 1).err
    cli(f"read a.pdf then {STRIP} then write a.pdf --overwrite")
    assert b"Hello" in program("pdftotext a.pdf -")
    assert b"GPS" not in program("exiftool -ee -a a.pdf")


def test_keep_location_leaves_out_only_the_earlier_revisions(cli, program):
    save_pdf(program)
    program("exiftool -q -q -overwrite_original -Title=Lyon a.pdf")  # which only appends
    told = cli(f"read a.pdf then {IDLE} then write b.pdf --keep-location").err
    assert "earlier revisions" in told
    assert b"Paris" not in Path("b.pdf").read_bytes() + unpacked("b.pdf")
    assert b"GPS" in program("exiftool b.pdf")
    assert b"Hello" in program("pdftotext b.pdf -")


@pytest.mark.parametrize(
    "marks",
    [TEXT + PICTURE + b"20 50 9 9 re f", TEXT + b"64 0 0 48 0 0 cm /A Do", TEXT + PICTURE * 2],
)
def test_a_page_on_which_something_is_covered_is_still_drawn(cli, program, marks):
    save_pdf(program, marks)
    cli(f"read a.pdf then {IDLE} then write b.pdf")
    assert b"Helvetica" not in program("pdffonts b.pdf")
    assert (b"Hello" in program("pdftotext b.pdf -")) == (PICTURE in marks)  # where it shows


def test_text_under_an_annotation_is_not_published(cli, program):
    save_pdf(program, TEXT)
    with pikepdf.open("a.pdf", allow_overwriting_input=True) as pdf:
        box = Dictionary(Subtype=Name.Square, Rect=[5, 5, 60, 25], IC=[0, 0, 0], F=4)
        pdf.pages[0].Annots = [pdf.make_indirect(box)]
        pdf.save()
    cli(f"read a.pdf then {IDLE} then write b.pdf")
    assert not program("pdftotext b.pdf -").strip()
