import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from facepro import networks as face_networks
from impro import UsageError
from impro.cli.main import execute
from impro.kit import Network
from impro.plan.grammar import split_words
from impro_pages.recognition.languages import Languages
from kit import ROOT, missing

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
threadpool_limits(1)  # the test processes fill the cores
# Only the tests that ask for the face networks see them.
os.environ.setdefault("IMPRO_TEST_MODELS", str(Network.cache_folder()))
os.environ["IMPRO_MODELS"] = os.path.join(os.devnull, "none")


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsysbinary):
    """Run a line in this process, and require its exit status."""

    def run(line, status=0):
        capsysbinary.readouterr()
        code = execute(split_words(line))
        finished = Finished(
            code, *(part.decode(errors="replace") for part in capsysbinary.readouterr())
        )
        assert status in (None, finished.status), finished.err
        assert "Traceback" not in finished.err or "--debug" in line
        return finished

    return run


@pytest.fixture(scope="session")
def data():
    """The public test sets, which are not part of the project."""
    folder = Path(os.environ.get("IMPRO_TEST_DATA", ROOT.parent / "shared" / "data"))
    return folder if folder.is_dir() else missing(f"the test data folder {folder}")


@pytest.fixture
def networks(monkeypatch):
    """The real face networks, where `impro face-models` puts them."""
    monkeypatch.setenv("IMPRO_MODELS", os.environ["IMPRO_TEST_MODELS"])
    if not face_networks.are_installed():
        missing(f"what `impro face-models` puts into {Network.cache_folder()}")
    return Network.cache_folder()


@pytest.fixture
def tesseract():
    """Require the text reader with English. Call it to require other languages."""

    def require(languages):
        try:
            Languages.parse(languages).find_folder()
        except UsageError as error:
            missing(f"what `ocr` needs ({error})")

    require("eng")
    return require


@pytest.fixture
def netpbm():
    """Run one of Netpbm's programs, and return its output."""
    if not shutil.which("pngtopam"):
        missing("Netpbm")
    return lambda *words, input=None: (
        subprocess.run(list(map(str, words)), input=input, capture_output=True, check=True).stdout
    )


@pytest.fixture
def program():
    """Run a line with another maker's program, and return its output."""

    def run(line):
        words = split_words(line)
        if not shutil.which(words[0]):
            missing(words[0])
        done = subprocess.run(words, capture_output=True, stdin=subprocess.DEVNULL)
        assert not done.returncode, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def more(data):
    """Real files of the newer formats."""
    return data / "formats" / "more"


@pytest.fixture
def exiftool():
    """Run ExifTool. With no assignment among the words, give each file's tags by group and name."""
    if not shutil.which("exiftool"):
        missing("ExifTool")

    def run(*words):
        if any("=" in str(word) for word in words):
            return subprocess.run(["exiftool", "-q", "-overwrite_original", *words], check=True)
        listed = subprocess.run(["exiftool", "-j", "-G1", "-a", "-n", *words], capture_output=True)
        found = [
            {k: v for k, v in tags.items() if not k.startswith(("Source", "System:", "ExifTool:"))}
            for tags in json.loads(listed.stdout)
        ]
        return found[0] if len(words) == 1 else found

    return run
