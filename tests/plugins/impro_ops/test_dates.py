"""Dates of photos and films, sidecars, and `where` on both. ExifTool and FFmpeg make the files."""

import os
import struct
import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

import impro
import impro_ops as ops
from kit import photo, save

FILM = "ffmpeg -v error -f lavfi -i testsrc=size=64x48:rate=5:duration=0.4 -pix_fmt yuv420p"
IN_UTC = "-metadata creation_time=2024-06-01T03:30:00Z"
KEYS = "-movflags use_metadata_tags -metadata"
EVENING = "2024-05-31 23:30:00"


def read_tags(cli, file):
    return cli(f"read {file} then frames 0 then tags --json").rows[0]


def shoot(path, *assignments, exiftool):
    save(path, photo())
    exiftool(path, *assignments)


@pytest.fixture
def in_new_york(monkeypatch):
    monkeypatch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def test_a_burst_is_named_by_its_fractions_and_zone(cli, exiftool):
    for number, fraction in enumerate(["12", "045", "7"]):
        date = f"-SubSecDateTimeOriginal=2024:05:31 23:30:00.{fraction}+09:00"
        shoot(f"p/{number}.jpg", date, exiftool=exiftool)
    cli("read p then tags then copy out/{taken:%S-%f%z}.jpg")
    assert sorted(os.listdir("out")) == [f"00-{f}+0900.jpg" for f in ("045000", "120000", "700000")]


@pytest.mark.parametrize(
    ("assignments", "taken"),
    [
        ([f"-XMP:DateCreated={EVENING}.5-04:00"], f"{EVENING}.500000-04:00"),
        (["-XMP:DateCreated=1975"], "1975-01-01 00:00:00"),
        (["-IPTC:DateCreated=2024:05:31", "-IPTC:TimeCreated=23:30:00+02:00"], f"{EVENING}+02:00"),
        # The zone of an editor's computer is not that of the camera.
        ([f"-AllDates={EVENING}", "-OffsetTime=+01:00", f"-XMP:CreateDate={EVENING}Z"], EVENING),
        ([f"-ModifyDate={EVENING}", "-Make=Nokia"], EVENING),
        ([f"-ModifyDate={EVENING}", "-Software=00WW", "-GPSDateStamp=2024:06:01"], EVENING),
        ([f"-ModifyDate={EVENING}", "-Make=Nokia", "-GPSDateStamp=2020:06:01"], None),
        ([f"-ModifyDate={EVENING}", "-Make=Canon", "-Software=GIMP"], None),
        (["-n", "-DateTimeOriginal=0000:00:00 00:00:00"], None),
    ],
)
def test_where_a_photo_may_state_its_date(cli, exiftool, assignments, taken):
    shoot("a.jpg", *assignments, exiftool=exiftool)
    assert read_tags(cli, "a.jpg")["taken"] == taken
    assert cli("read a.jpg then tag taken= then tags --json").rows[0]["taken"] is None


def test_tag_sets_a_fraction_a_zone_and_a_rating(cli, exiftool):
    shoot("a.jpg", "-SubSecDateTimeOriginal=2020:01:01 01:01:01.99+09:00", exiftool=exiftool)
    cli("read a.jpg then tag taken=2024-05-31T23:30:00.25-03:30 rating=4 then write b.jpg")
    cli("read a.jpg then tag taken=2024-05-31T23:30 then write c.jpg")
    found = exiftool("b.jpg")
    assert found["Composite:SubSecDateTimeOriginal"] == "2024:05:31 23:30:00.25-03:30"
    assert found["XMP-xmp:Rating"] == 4
    assert read_tags(cli, "c.jpg")["taken"] == EVENING


@pytest.mark.parametrize(
    ("options", "zone"),
    [
        (f"{KEYS} com.apple.quicktime.creationdate=2024-05-31T23:30:00-0400 a.mov", "-04:00"),
        ("-metadata date=2024-05-31T23:30:00-0400 a.mov", "-04:00"),
        (f"{KEYS} com.samsung.android.utc_offset=-0400 a.mp4", "-04:00"),
    ],
)
def test_a_film_and_all_that_is_made_of_it_have_the_local_date(
    cli, program, exiftool, options, zone
):
    program(f"{FILM} {IN_UTC} {options}")
    film = options.split()[-1]
    cli(f"read {film} then flip then write b.mp4 then write b.webm")
    cli(f"read {film} then frames 0 then write b.jpg then write b.png then write b.tif")
    for file in (film, "b.mp4", "b.webm", "b.jpg", "b.png", "b.tif"):
        assert read_tags(cli, file)["taken"] == EVENING + zone
    assert exiftool("b.jpg")["Composite:SubSecDateTimeOriginal"] == "2024:05:31 23:30:00" + zone
    assert exiftool("b.mp4")["QuickTime:CreateDate"] == "2024:06:01 03:30:00"


@pytest.mark.usefixtures("in_new_york")
def test_a_film_that_knows_only_utc_has_the_time_of_this_computer(cli, program):
    program(f"{FILM} {IN_UTC} -metadata date=2010 a.mp4")
    assert read_tags(cli, "a.mp4")["taken"] == f"{EVENING}-04:00"


ANDROID = f"{KEYS} com.android.version=14"
GOPRO = "-metadata:s:v handler_name=GoPro"
IN_TOKYO = "-metadata location=+35.6895+139.6917/"
LONG = "-vf setpts=PTS*1500 -r 1/300"  # ten minutes
CAMERAS_OWN = "2024-06-01 03:30:00"


def in_zone(name, minutes_before=0):
    instant = datetime(2024, 6, 1, 3, 30 - minutes_before, tzinfo=UTC)
    return str(instant.astimezone(ZoneInfo(name)))


@pytest.mark.usefixtures("in_new_york")
@pytest.mark.parametrize(
    ("options", "film", "taken"),
    [
        (f"{GOPRO} {IN_TOKYO} -timecode 03:29:47:00", "a.mp4", CAMERAS_OWN),
        (f"{GOPRO} -timecode 17:28:57:00", "a.mp4", in_zone("Pacific/Honolulu")),
        (f"{GOPRO} -timecode 00:00:00:00", "a.mp4", CAMERAS_OWN),
        (f"-metadata:s:v handler_name=DJI.AVC {IN_TOKYO}", "DJI_0001.mp4", CAMERAS_OWN),
        ("-metadata:s:v handler_name=DJI.AVC", "DJI_20240601123000_1.mp4", in_zone("Asia/Tokyo")),
        ("-metadata make=OLYMPUS", "a.mov", CAMERAS_OWN),
        (IN_TOKYO, "20240601_033000.mp4", CAMERAS_OWN),
        (f"{ANDROID} {LONG}", "VID_20240601_090500.mp4", in_zone("Asia/Kathmandu", 10)),
        (ANDROID, "VID_20240601_033000.mp4", CAMERAS_OWN),
        (ANDROID, "VID_20240601_122300.mp4", "2024-06-01 12:23:00"),  # it was paused
        (ANDROID, "VID_20240915_123000.mp4", in_zone("America/New_York")),
        (ANDROID, "PXL_20240601_033000123.mp4", in_zone("America/New_York")),
        (f"{ANDROID} {IN_TOKYO} {LONG}", "PXL_20240601_032000123.mp4", in_zone("Asia/Tokyo", 10)),
        (f"{ANDROID} {IN_TOKYO}", "20240601_033000.mp4", in_zone("Asia/Tokyo")),
        ("-metadata location=+38.7223-009.1393/", "a.mp4", in_zone("Europe/Lisbon")),
        ("-metadata location=+00.0000+000.0000/", "a.mp4", in_zone("America/New_York")),
        ("-metadata location=+99.0000+200.0000/", "a.mp4", in_zone("America/New_York")),
    ],
)
def test_a_films_device_name_and_position_tell_its_local_time(cli, program, options, film, taken):
    program(f"{FILM} {IN_UTC} {options} {film}")
    cli(f"read {film} then flip then write b.mp4 then frames 0 then write b.jpg")
    assert [read_tags(cli, file)["taken"] for file in (film, "b.mp4", "b.jpg")] == [taken] * 3


@pytest.mark.parametrize("options", ["", "-metadata date=2010", "-metadata date=2024-06-01T03:30Z"])
def test_a_film_keeps_the_zone_of_the_position_that_it_loses(cli, program, exiftool, options):
    program(f"{FILM} {IN_UTC} {IN_TOKYO} {options} a.mp4")
    cli("read a.mp4 then strip --location then write b.mp4")
    assert "Composite:GPSPosition" not in exiftool("b.mp4")
    assert read_tags(cli, "b.mp4")["taken"] == in_zone("Asia/Tokyo")


@pytest.mark.parametrize(
    ("note", "taken"),
    [
        (b"Exif\0\0" + b"2024:05:31 23:30:00\0", f"{EVENING}-04:00"),
        (b"Exif\0\0" + b"2024:06:01 03:30:00\0", "2024-06-01 03:30:00"),
        (b'<CreationDate value="2024-06-01T12:30:00+09:00"/>', "2024-06-01 12:30:00+09:00"),
    ],
)
def test_a_cameras_own_clock_counts_also_after_its_data_is_stripped(cli, program, note, taken):
    program(f"{FILM} {IN_UTC} a.mp4")
    data = Path("a.mp4").read_bytes()
    start, box = data.rindex(b"moov") - 4, struct.pack(">I4s", 8 + len(note), b"CNTH") + note
    added = struct.pack(">I4s", 8 + len(box), b"udta") + box
    length = struct.pack(">I", len(data) - start + len(added))
    Path("a.mp4").write_bytes(data[:start] + length + data[start + 4 :] + added)
    cli("read a.mp4 then strip --location then write b.mp4")
    assert [read_tags(cli, file)["taken"] for file in ("a.mp4", "b.mp4")] == [taken, taken]


def test_tag_dates_a_film(cli, program):
    program(f"{FILM} {IN_UTC} a.mp4")
    program(f"{FILM} b.mp4")
    cli("read a.mp4 b.mp4 then tag taken=2001-02-03T04:05+06:00 then write out/")
    for file in ("out/a.mp4", "out/b.mp4"):
        assert read_tags(cli, file)["taken"] == "2001-02-03 04:05:00+06:00"


DAYS = {
    "a": "2023:12:31 23:59:59.9+09:00",
    "b": "2024:05:01 00:00:00",
    "c": "2024:05:31 23:30:00.5-04:00",
    "d": "2024:06:01 00:00:00+02:00",
}
CONDITIONS = {
    "at-most 2024-05-31": "abc",
    "above 2024-05-31": "d",
    "below 2024-05-31": "ab",
    "at-least 2024-05-31": "cd",
    "is 2024-05-31": "c",
    "is 2024-05": "bc",
    "is-not 2024-05": "ade",
    "at-most 2024-05": "abc",
    "is 2024": "bcd",
    "at-most 2023": "a",
    "after 2023": "bcd",
    "is 2024-05-31T23:30": "c",
    "at-most 2024-05-31T23:30:00": "abc",
    "is 2024-06-01T03:30Z": "c",
    "contains 4-05-": "bc",
    "is ''": "e",
}


def test_a_date_in_where_means_its_whole_span(cli, exiftool):
    save("p/e.jpg")
    for name, date in DAYS.items():
        shoot(f"p/{name}.jpg", f"-SubSecDateTimeOriginal={date}", exiftool=exiftool)
    for condition, wanted in CONDITIONS.items():
        rows = cli(f"read p then tags then where taken {condition} --json").rows
        assert "".join(Path(row["file"]).stem for row in rows) == wanted, condition
    assert "not a date" in cli("read p then tags then where taken is-not 2024-5", status=1).err
    table = impro.Pipeline.parse("read p then tags").run().table().dropna(subset="taken")
    assert list(table.sort_values("taken").taken.dt.day) == [31, 1, 31, 1]


def test_where_asks_about_each_current_keyword(cli, exiftool):
    shoot("a.jpg", "-XPKeywords=old", "-Subject=Private", "-Subject=Big Ben", exiftool=exiftool)
    shoot("b.jpg", "-XPKeywords=private eye;sea", exiftool=exiftool)
    for condition, wanted in {
        "is-not private": "b",
        "is sea": "b",
        "contains 'big b'": "a",
    }.items():
        rows = cli(f"read . then tags then where keywords {condition} --json").rows
        assert [Path(row["file"]).stem for row in rows] == [wanted]


def test_a_photo_without_a_date_is_undated(cli):
    save("p/a.jpg", photo())
    sorting = "copy s/{taken:%Y/%m}/ then text ©{taken:%Y} then write w/{taken:%Y-%m-%d}-{stem}.png"
    assert "no date" in cli(f"read p then tags then {sorting}").err
    assert Path("s/undated/a.jpg").exists()
    assert (
        impro.read("w/undated-a.png").pixels == ops.text(impro.read("p/a.jpg"), "©").pixels
    ).all()


@pytest.mark.parametrize("sidecar", ["a.xmp", "a.jpg.xmp", "a.XMP"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sidecar_counts_first(cli, exiftool, sidecar, encoding):
    own = "-DateTimeOriginal=2000:01:01 00:00:00", "-Rating=1", "-Subject=old", "-Artist=Ann"
    shoot("a.jpg", *own, exiftool=exiftool)
    exiftool("s.xmp", f"-DateTimeOriginal={EVENING}", "-Rating=5", "-Subject=Kyōto", "-Subject=sea")
    Path(sidecar).write_text(Path("s.xmp").read_text("utf-8"), encoding)
    save("b.jpg")
    wanted = {"taken": EVENING, "rating": 5, "keywords": "Kyōto; sea", "artist": "Ann"}
    for found in (read_tags(cli, "a.jpg"), read_tags(cli, "."), ops.tags(impro.read("a.jpg"))):
        assert {key: str(found[key]) for key in wanted} == {k: str(v) for k, v in wanted.items()}
    rows = cli("read . then tags then where rating at-least 4 --json").rows
    assert [Path(row["file"]).name for row in rows] == ["a.jpg"]
    assert cli("read a.jpg then tag rating=2 then tags --json").rows[0]["rating"] == 2
    assert cli("read a.jpg then strip then tags --json").rows[0]["keywords"] == ""


def test_a_sidecar_that_repeats_the_date_costs_no_fraction_or_zone(cli, exiftool):
    shoot("a.jpg", f"-SubSecDateTimeOriginal={EVENING}.12+09:00", exiftool=exiftool)
    exiftool("a.xmp", f"-DateTimeOriginal={EVENING}")
    assert read_tags(cli, "a.jpg")["taken"] == f"{EVENING}.120000+09:00"


def test_a_damaged_sidecar_is_named(cli, exiftool):
    shoot("a.jpg", f"-DateTimeOriginal={EVENING}", exiftool=exiftool)
    Path("a.xmp").write_text("<x:xmpmeta")
    finished = cli("read a.jpg then tags --json")
    assert (finished.rows[0]["taken"], "a.xmp is damaged" in finished.err) == (EVENING, True)
