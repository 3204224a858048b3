"""The cookbook's whole jobs, for speed.py, beside the scripts that they replace."""

import shlex
from pathlib import Path

import cv2
import folders
import inputs
import PIL.Image
from jobs import Job

from impro_workbench import samples as drawn

HERE = Path(__file__).absolute().parent
SCRIPT = f"python {shlex.quote(str(HERE / 'scripts' / 'cookbook.py'))}"


@inputs.made("wells")
def wells(folder):
    folder.mkdir()
    for seed in range(24):
        drawn.save_nuclei(folder / f"{seed}.ome.tif", drawn.nuclei(seed, (1344, 1024))[0])


@inputs.made("dated")
def dated(folder):
    folders.camera()  # for its logo
    folder.mkdir()
    for seed in range(8):
        drawn.save_photo(folder / f"{seed}.jpg", inputs.photograph(4032, 3024, seed), seed)


@inputs.made("crooked")
def crooked(folder):
    folder.mkdir()
    for seed in range(24):
        page = PIL.Image.fromarray(drawn.page(seed, seed / 2.3 - 5, 300))
        page.save(folder / f"{seed}.jpg", quality=85, dpi=(300, 300))


def album(count):
    """One photo in ten is a smaller copy of another."""

    @inputs.made(f"album-{count}")
    def make(folder):
        folder.mkdir()
        for seed in range(count * 9 // 10):
            cv2.imwrite(f"{folder}/{seed}.jpg", photo := drawn.landscape(seed, (1024, 768)))
            if seed % 9 == 0:
                cv2.imwrite(f"{folder}/{seed}-copy.jpg", cv2.resize(photo, (640, 480)))

    return make


def rows_of_both(ours, theirs):
    own, other = (len((folder / "rows").read_text().splitlines()) for folder in (ours, theirs))
    return f"{other:,} rows; IMPRO {own - 1:,}"


def bytes_of_both(ours, theirs):
    assert {path.name for path in ours.iterdir()} == {path.name for path in theirs.iterdir()}
    own, other = (sum(path.stat().st_size for path in f.iterdir()) for f in (ours, theirs))
    return f"IMPRO writes {own / other:.0%} of its bytes"


JOBS = {
    "nuclei": Job(
        "24 wells to a table and previews",
        [wells],
        {
            "IMPRO": "impro read wells then keep raw then channel DAPI then blur 1 "
            "then threshold otsu then watershed "
            "then filter-objects --min-area 50 --no-border then keep nuclei "
            "then use raw then outline nuclei then write {out}/ --format png "
            "then use nuclei then regions --shape --units --intensity raw --csv > {out}/rows",
            "scikit-image and OpenCV": f"{SCRIPT} nuclei {{out}} > {{out}}/rows",
        },
        rows_of_both,
    ),
    "publish": Job(
        "8 photos of 12 MP to 48 files",
        [dated],
        {
            "IMPRO": "impro read dated then tags then each size=2048,1024,512 "
            "then resize '{{size}}x{{size}}' --fit inside --no-enlarge "
            "then overlay logo.png --at bottom-right --size 15% --margin 2% --opacity 0.7 "
            "then each type=avif,jpg "
            "then write {out}/'{{taken:%Y-%m-%d}}-{{stem}}-{{size}}.{{type}}'",
            "pyvips": f"{SCRIPT} publish {{out}}",
        },
        bytes_of_both,
    ),
    "book": Job(
        "24 crooked pages at 300 dpi to a PDF",
        [crooked],
        {
            "IMPRO": "impro read crooked then deskew then threshold sauvola "
            "then stack then write {out}/book.pdf",
            "OpenCV and Pillow": f"{SCRIPT} scans {{out}}",
        },
        bytes_of_both,
    ),
    "drift": Job(
        "120 Gabor patches to HIPS and MP4",
        [],
        {
            "IMPRO": "impro each phase=0..357:3 "
            "then gabor 512x512 --period 32 --angle 30 --phase '{{phase}}' then stack "
            "then tag 'description=Drifting Gabor patch' "
            "then write {out}/drift.hips then write {out}/drift.mp4 --fps 30",
            "NumPy and PyAV": f"{SCRIPT} drift {{out}}",
        },
        bytes_of_both,
    ),
} | {
    f"duplicates-{folder}": Job(
        f"Duplicates among {title}",
        [make],
        {
            "IMPRO": f"impro read {folder} then duplicates then where copies above 1 "
            "--csv > {out}/rows",
            "OpenCV": f"{SCRIPT} duplicates {{out}} {folder} > {{out}}/rows",
        },
        rows_of_both,
    )
    for folder, make, title in (
        ("jpegs", inputs.jpegs, "60 photos of 12 MP"),
        ("album-1000", album(1000), "1,000 drawn ones of 20 KB"),
        ("album-10000", album(10000), "10,000 such"),
    )
}
