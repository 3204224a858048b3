"""In the newer formats too, losses are told, originals are kept whole, and no site leaks."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import OpenEXR
import PIL.Image
import pydicom
import pypdfium2 as pdfium
import pytest
from astropy.io import fits

import impro
from kit import IMPRO, apart, light_of, load, noise, pgm, photo, save


def test_fits_keeps_its_primary_header_guards_its_tables_and_hides_its_site(cli):
    primary = fits.PrimaryHDU(header=fits.Header({"OBJECT": "M31", "SITELAT": 48.85}))
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1])])
    fits.HDUList([primary, fits.ImageHDU(noise(5, 7)), table]).writeto("a.fits")
    assert "FITS tables" in cli("read a.fits then flip then write a.fits --overwrite", 1).err
    for steps, has_site in (("flip", False), ("strip --location", False), ("flip", True)):
        cli(
            f"read a.fits then {steps} then write b.fits --overwrite {'--keep-location' * has_site}"
        )
        header = fits.getheader("b.fits")
        assert (header["OBJECT"], "SITELAT" in header) == ("M31", has_site)
    assert np.array_equal(fits.getdata("b.fits", 1), noise(5, 7)[:, ::-1])


def test_a_pdf_keeps_its_title_and_guards_its_attachments(cli, program):
    save("a.png", photo())
    cli('read a.png then tag "title=(Café)" then write a.pdf')
    with pdfium.PdfDocument("a.pdf") as pdf:
        pdf.new_attachment("notes.txt").set_data(b"notes"), pdf.save("b.pdf")
    assert "attachments" in cli("read b.pdf then flip then write b.pdf --overwrite", 1).err
    cli("read b.pdf then flip then write c.pdf")
    assert "(Café)" in program("pdfinfo c.pdf").decode()


def test_other_tags_cost_no_quality(cli, program, exiftool):
    save("a.jpg", photo()), exiftool("-GPSLatitude=48", "-Artist=Bo", "a.jpg")
    program("cjxl a.jpg a.jxl"), program("avifenc a.jpg a.avif"), program("djxl a.jxl before.png")
    cli("read a.jxl then strip --location then write a.jxl --overwrite")
    program("djxl a.jxl after.png")
    assert np.array_equal(load("before.png"), load("after.png"))
    assert ["Bo" in (tags := str(exiftool("a.jxl"))), "GPS" in tags] == [True, False]
    line = "read a.avif then strip --location then write a.avif --overwrite"
    assert "coded again with loss" in cli(line, 1).err


def test_a_lossless_avif_stays_so(cli, program):
    pixels = save("a.png", noise(20, 30, 3))
    program("avifenc --lossless a.png a.avif"), cli("read a.avif then flip then write out/")
    assert np.array_equal(impro.read("out/a.avif"), pixels[:, ::-1])


def test_a_film_keeps_its_title_its_date_and_its_shape(cli, program):
    facts = "-metadata title=Wedding -metadata creation_time=2020-01-02T03:04:05Z"
    program(f"ffmpeg -v error -f lavfi -i testsrc2=32x48:10:1 -vf setsar=2 {facts} a.mp4")
    cli("read a.mp4 then flip then write a.mp4 --overwrite")
    (row,) = cli("read a.mp4 then frames 0 then tags then info --json").rows
    assert (row["title"], row["width"]) == ("Wedding", 64)
    assert datetime.fromisoformat(row["taken"]) == datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)


def test_openexr_alpha_primaries_and_silence(cli):
    save("a.png", pixels := photo(channels=4) | 1)
    cli("read a.png then write a.exr")
    stored = OpenEXR.File("a.exr").channels()["RGBA"].pixels
    assert stored[..., 0] == pytest.approx(
        light_of(pixels[..., 0]) * pixels[..., 3] / 255, abs=1e-6
    )
    assert apart(impro.convert.to_srgb(impro.read("a.exr")), pixels) < 1e-6
    primaries = (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, 0.32168, 0.33767)
    OpenEXR.File({"chromaticities": primaries}, {"RGBA": stored}).write("b.exr")
    cli("read b.exr then flip then write c.exr")
    assert OpenEXR.File("c.exr").header()["chromaticities"] == pytest.approx(primaries)
    Path("cut.exr").write_bytes(Path("a.exr").read_bytes()[:-999])
    assert not subprocess.run(
        [*IMPRO, "read", "cut.exr", "then", "stats"], capture_output=True
    ).stdout


def test_a_clipboard_bitmap_is_opaque(more):
    assert np.array_equal(impro.read(path := more / "pillow/clipboard.dib"), load(path))


def test_a_resolution_without_a_unit_is_none(exiftool):
    save("a.jpg", photo()), exiftool("-Artist=Bo", "a.jpg")
    assert impro.read("a.jpg").metadata.resolution is None


def test_other_threads_can_print_while_openexr_is_read(monkeypatch, capsys):
    OpenEXR.File({}, {"Y": noise(4, 6, dtype="float32")}).write("a.exr")
    opened = OpenEXR.File

    def open_beside_a_printer(*arguments, **options):
        if not options.get("header_only"):
            with ThreadPoolExecutor() as pool:
                pool.submit(print, "text", flush=True).result()
                pool.submit(lambda: sys.stdout.buffer.write(b"bytes")).result()
        return opened(*arguments, **options)

    monkeypatch.setattr(OpenEXR, "File", open_beside_a_printer)
    impro.read("a.exr")
    assert capsys.readouterr().out == "text\nbytes"


def test_jpeg_2000_of_inks_comes_out_upright(exiftool):
    PIL.Image.fromarray(photo()).convert("CMYK").save("a.jp2")
    lying = impro.read("a.jp2").pixels
    exiftool("-EXIF:Orientation#=6", "a.jp2")
    assert np.array_equal(impro.read("a.jp2"), np.rot90(lying, -1))


@pytest.mark.parametrize(("suffix", "words"), [("jp2", "1000 to 1023"), ("npy", "--maxval 1000")])
def test_a_maxval_that_is_not_recorded_is_told(cli, suffix, words):
    Path("a.pgm").write_bytes(pgm(noise(5, 7, dtype="uint16", top=1000), 1000))
    assert words in cli(f"read a.pgm then write b.{suffix}").err


def test_a_name_burnt_into_a_dicom_is_told(cli, more):
    stored = pydicom.dcmread(more / "pydicom/CT_small.dcm")
    stored.BurnedInAnnotation = "YES"
    stored.save_as("a.dcm")
    assert "identifies the patient" in cli("read a.dcm then write b.tif").err
