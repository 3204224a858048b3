"""Tesseract's language files: naming them, finding them, and saying how to get them."""

import os
import re
import sys
from dataclasses import dataclass
from glob import glob
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from impro import UsageError

_CODE = re.compile(r"(script/)?[A-Za-z][A-Za-z0-9_-]{2,}")  # a user's own file may have any name
_PACKAGED_CODE = re.compile(r"[a-z]{3}(_[a-z]+)*|script/\w+")
# Where conda, the systems' packages, Homebrew and the Windows installer put the files.
_USUAL_FOLDERS = (
    f"{sys.prefix}/share/tessdata",
    "/usr/share/tesseract*/*/tessdata",
    "/usr/share/tesseract*/tessdata",
    "/usr/share/tessdata",
    "/usr/local/share/tessdata",
    "/opt/homebrew/share/tessdata",
    "C:/Program Files/Tesseract-OCR/tessdata",
)


@dataclass(frozen=True)
class Languages:
    """Tesseract's codes for the languages of a text, written ``deu+eng``."""

    codes: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        codes = tuple(dict.fromkeys(re.split(r"\s*[+,]\s*", text.strip())))
        if not all(map(_CODE.fullmatch, codes)):
            raise ValueError("must be Tesseract's codes of three letters, such as deu or fra+eng")
        return cls(codes)

    def __str__(self) -> str:
        return "+".join(self.codes)

    def find_folder(self) -> Path:
        """The folder with their files. If one is missing, the error says how to get it."""
        if not find_spec("tesserocr"):
            raise UsageError('it needs an extra; run pip install "impro-platform[ocr]"')
        named = os.environ.get("TESSDATA_PREFIX")
        found = [named] if named else [each for usual in _USUAL_FOLDERS for each in glob(usual)]
        folder = min(map(Path, found), key=lambda at: len(self._list_missing(at)), default=None)
        missing = self._list_missing(folder)
        if folder and not missing:
            return folder
        place = f" in {named}, which TESSDATA_PREFIX names" if named else ""
        installed = sorted(file.stem for file in folder.glob("*.traineddata")) if folder else []
        others = f" (it has {', '.join(installed)})" if installed else ""
        raise UsageError(
            f"Tesseract has no language {' or '.join(missing)}{place}{others}; {_advise(missing)}"
        )

    def _list_missing(self, folder: Path | None) -> list[str]:
        return [c for c in self.codes if not (folder and (folder / f"{c}.traineddata").is_file())]


def _advise(codes: list[str]) -> str:
    if not all(map(_PACKAGED_CODE.fullmatch, codes)):
        return "its codes have three letters, such as deu for German"
    return f"run {_make_install_command(codes)}"


def _make_install_command(codes: list[str]) -> str:
    if sys.platform == "darwin":
        return "brew install tesseract tesseract-lang"
    if sys.platform == "win32":
        return "winget install --interactive UB-Mannheim.TesseractOCR, and tick the languages"
    packages = (f"tesseract-ocr-{re.sub('[_/]', '-', code.lower())}" for code in codes)
    return f"sudo apt install {' '.join(packages)}"
