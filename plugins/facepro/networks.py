"""The two pretrained networks: where they come from, and where they are kept."""

import hashlib
import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from facepro.maths.resnet import ResNet
from impro import UsageError

VARIABLE = "IMPRO_MODELS"

_LOADING = threading.Lock()


class Network(NamedTuple):
    """A file of weights. The size and the checksum are those of the file unpacked."""

    name: str
    file: str
    address: str
    licence: str
    size: int
    sha256: str

    @property
    def path(self) -> Path:
        return folder() / self.file

    def is_it(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == self.sha256


YUNET = Network(
    "YuNet",
    "yunet_n_640_640.onnx",
    "https://github.com/ShiqiYu/libfacedetection.train/raw/"
    "0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/yunet_n_640_640.onnx",
    "Apache 2.0",
    317_466,
    "25a606a145a5b6d7271ae138fbd00eba91dad8b83222ae3f2c7ecd0f4a7b0e31",
)
RESNET = Network(
    "dlib's ResNet",
    "dlib_face_recognition_resnet_model_v1.dat",
    "https://github.com/davisking/dlib-models/raw/"
    "fd81b6308a6a73d4ce08859eb2f4b628a21e27a2/dlib_face_recognition_resnet_model_v1.dat.bz2",
    "CC0",
    22_466_066,
    "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
)
NETWORKS = (YUNET, RESNET)


def folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get(VARIABLE) or f"{cache}/impro/models").expanduser()


def are_there() -> bool:
    return all(network.path.is_file() for network in NETWORKS)


def require() -> None:
    if not are_there():
        raise UsageError(f"the face networks are not in {folder()}: run `impro face-models`")


def yunet() -> bytes:
    return _verified(YUNET, folder())


def resnet() -> ResNet:
    with _LOADING:
        return _resnet(folder())


@lru_cache(maxsize=1)
def _resnet(place: Path) -> ResNet:
    return ResNet.of(_verified(RESNET, place))


def _verified(network: Network, place: Path) -> bytes:
    require()
    data = (place / network.file).read_bytes()
    if not network.is_it(data):
        raise UsageError(f"{place / network.file} is damaged: run `impro face-models`")
    return data
