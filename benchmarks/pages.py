"""A stack of scans to a searchable PDF, beside OCRmyPDF: words found, time, size and memory.

    python benchmarks/pages.py SOURCE [--pages N] [--alone]

SOURCE is a folder of scans at 300 dpi, each with its true text in NAME.txt; or a PDF with text,
whose pages are made into crooked grey JPEG scans. Both programs read the same PDF of scans. Memory
is the peak of all a program's processes together. It needs `ocrmypdf`, poppler and qpdf.
"""

import argparse
import contextlib
import re
import subprocess
import tempfile
import time
import unicodedata
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import psutil
from speed import describe_machine

import impro

PROGRAMS = {
    "IMPRO": "impro read scans.pdf then page then upright then deskew then ink then ocr "
    "then stack then write out.pdf",
    "OCRmyPDF": "ocrmypdf -q --deskew scans.pdf out.pdf",
}


def output_of(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, check=True).stdout


def count_words(text):
    return Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower()))


def imitate_scan(pdf, number, random):
    """A page as a flatbed gives it, and its text."""
    page = ("-f", number, "-l", number)
    drawn = output_of("pdftoppm", "-gray", "-r", 300, *page, pdf)
    pixels = cv2.imdecode(np.frombuffer(drawn, np.uint8), cv2.IMREAD_GRAYSCALE)
    size = pixels.shape[::-1]
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), random.uniform(-2, 2), 1)
    pixels = cv2.GaussianBlur(cv2.warpAffine(pixels, turn, size, borderValue=255), None, 0.7)
    pixels = 25 + 0.84 * pixels + 2.5 * random.standard_normal(pixels.shape, np.float32)
    return impro.Image(np.uint8(pixels.clip(0, 255))), output_of("pdftotext", *page, pdf, "-")


def make_scans(source, count):
    """Write scans.pdf, and give the true words of each page."""
    if source.is_dir():
        files = [file for file in sorted(source.iterdir()) if file.suffix != ".txt"][:count]
        pages = ((impro.read(file), file.with_suffix(".txt").read_bytes()) for file in files)
    else:
        random = np.random.default_rng(0)
        pages = (imitate_scan(source, number + 1, random) for number in range(count))
    truths, suffix = [], "png" if source.is_dir() else "jpg"
    for image, text in pages:
        image = image.with_metadata(resolution=impro.Resolution(300, 300))
        impro.write(image, f"scans/{len(truths):04}.{suffix}")
        truths.append(count_words(text.decode(errors="replace")))
    output_of("impro", "read", "scans", "then", "stack", "then", "write", "scans.pdf")
    return truths


def measure(command):
    """Seconds and peak megabytes."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command.split(), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(0.2)
    assert not process.returncode, command
    return time.perf_counter() - start, peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=lambda text: Path(text).absolute())
    parser.add_argument("--pages", type=int, default=50)
    parser.add_argument("--alone", action="store_true", help="leave OCRmyPDF out")
    arguments = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        truths, result = make_scans(arguments.source, arguments.pages), Path("out.pdf")
        print(
            f"{len(truths)} pages, {sum(each.total() for each in truths):,} words\n\n"
            "| Program | Words found | Seconds | File, MB | Peak MB |\n|---|--:|--:|--:|--:|"
        )
        for who in ["IMPRO"] if arguments.alone else PROGRAMS:
            seconds, peak = measure(PROGRAMS[who])
            output_of("qpdf", "--check", result)
            texts = output_of("pdftotext", result, "-").decode().split("\f")[:-1]
            found = sum((count_words(a) & b).total() for a, b in zip(texts, truths, strict=True))
            megabytes = result.stat().st_size / 1e6
            print(f"| {who} | {found:,} | {seconds:.1f} | {megabytes:.1f} | {peak:.0f} |")
            result.unlink()


if __name__ == "__main__":
    main()
