import shutil

import numpy as np
import pytest

from impro.cli.main import execute
from kit import load


@pytest.fixture(scope="session")
def orl(data):
    """People x pictures x rows x columns."""
    return np.array(
        [[load(data / f"orl/s{p}/{i}.pgm") for i in range(1, 11)] for p in range(1, 41)]
    )


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    execute(["face-sample", "then", "write", f"{folder}/faces/"])
    execute(["read", f"{folder}/faces/s?/[1-5].png", "then", "face-train", f"{folder}/a.faces"])
    return folder


@pytest.fixture
def sample(drawn):
    """faces/s1 to s12, and a.faces, trained on pictures 1 to 5 of s1 to s9."""
    shutil.copytree(drawn, ".", dirs_exist_ok=True)
