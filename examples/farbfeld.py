import struct

import numpy as np

from impro import Codec, Holds, Image, convert, hookimpl


def read(file, request):
    width, height = struct.unpack(">8xII", file.read(16))
    request.admit((height, width, 4), np.uint16, least_bytes=16 + 8 * width * height)
    yield Image(np.frombuffer(file.read(8 * width * height), ">u2").reshape(height, width, 4))


def write(file, images):
    image = convert.rescale(images[0], np.uint16, 65535)
    alpha = np.full((image.height, image.width), 65535) if image.alpha is None else image.alpha
    file.write(b"farbfeld" + struct.pack(">II", image.width, image.height))
    file.write(np.dstack([image.color, alpha]).astype(">u2").tobytes())


@hookimpl
def impro_codecs():
    holds = Holds(layouts=("rgb", "rgba"), dtypes=("uint8", "uint16"))
    return [
        Codec(
            "farbfeld",
            ("ff",),
            "16-bit RGBA",
            lambda head: head[:8] == b"farbfeld",
            read,
            write,
            holds,
        )
    ]
