"""IMPRO's main job on drawn faces, each command shown before its result: demo.py FOLDER"""

import shlex
import subprocess
import sys
from pathlib import Path

TOUR = {
    "Draw twelve people, and run a pipeline on their pictures.": [
        "face-sample then write faces/",
        "read faces/ then resize 128x128 then equalize then write equalized/ --format hips",
        "read equalized/s1/1.hips then info",
    ],
    "Train classic eigenfaces on five pictures each of s1 to s9, and look at them.": [
        'read "faces/s?/[1-5].png" then face-train demo.faces --method eigen',
        "face-eigenfaces demo.faces then montage then write eigenfaces.png",
    ],
    "Show it a new picture of a member, and a stranger.": [
        "read faces/s7/8.png then face-recognize demo.faces",
        "read faces/s12/1.png then face-recognize demo.faces",
    ],
    "Compare the methods. Drawn faces are easy: docs/facepro.md has figures for real ones.": [
        "read faces/ then face-evaluate --strangers 3 --report report.html"
        " --method eigen --method mlp --method fisher --method gabor"
    ],
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for remark, lines in TOUR.items():
        print(f"\n# {remark}")
        for line in lines:
            print(f"$ impro {line}", flush=True)
            subprocess.run(
                [sys.executable, "-m", "impro", *shlex.split(line)], cwd=folder, check=True
            )
    print(f"\nOpen {folder / 'eigenfaces.png'} and {folder / 'report.html'}.")
