"""The scripts that other tools' users would write. Each imports only what it needs."""

import json
import os
import sys
import time
from pathlib import Path


def thumbnails(out):
    from concurrent.futures import ThreadPoolExecutor

    import pyvips

    def shrink(path):
        pyvips.Image.thumbnail(str(path), 512).jpegsave(
            str(out / path.name), Q=90, subsample_mode="on"
        )

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(shrink, Path("jpegs").iterdir()))


def sharpen(out):
    import pyvips

    image = pyvips.Image.new_from_file("big.tif", access="sequential")
    kernel = pyvips.Image.new_from_array([[-1, -1, -1], [-1, 16, -1], [-1, -1, -1]], scale=8)
    image = image.crop(100, 100, 4800, 4800).resize(0.9, kernel="linear")
    image.conv(kernel, precision="integer").write_to_file(str(out / "a.tif"))


def mask(out):
    import pyvips

    header = b"P5\n20000 20000\n255\n"  # libvips' wheel has no PGM codec
    image = pyvips.Image.rawload("huge.pgm", 20000, 20000, 1, offset=len(header))
    with (out / "a.pgm").open("wb", buffering=0) as file:
        file.write(header)
        target = pyvips.Target.new_to_descriptor(file.fileno())
        (image.gaussblur(2, min_ampl=0.01) > 128).rawsave_target(target)


def _faces(folder):
    import cv2
    import numpy as np

    paths = sorted(Path(folder).glob("*/*.pgm"))
    faces = np.empty((len(paths), 128, 128), np.uint8)
    for face, path in zip(faces, paths, strict=True):
        face[:] = cv2.resize(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (128, 128))
    return faces


def _timed(out, eigenvalues):
    import numpy as np

    start = time.perf_counter()
    values = eigenvalues()
    print("seconds", time.perf_counter() - start)
    np.save(out / "values.npy", values)


def our_eigenfaces(out, folder, count):
    from facepro.maths.eigenspace import Eigenspace

    faces = _faces(folder)
    _timed(out, lambda: Eigenspace.fit(faces, int(count)).eigenvalues)


def opencv_eigenfaces(out):
    import cv2
    import numpy as np

    faces, model = _faces("orl"), cv2.face.EigenFaceRecognizer_create()
    _timed(out, lambda: model.train(list(faces), np.arange(len(faces))) or model.getEigenValues())


def sklearn_eigenfaces(out):
    from sklearn.decomposition import PCA

    faces, pca = (
        _faces("crowd").reshape(-1, 128 * 128),
        PCA(100, svd_solver="randomized", copy=False, random_state=0),
    )
    _timed(out, lambda: pca.fit(faces.astype("float32")).explained_variance_)


def opencv_train(out):
    import cv2
    import numpy as np

    paths, model = sorted(Path("orl").glob("*/[1-5].pgm")), cv2.face.EigenFaceRecognizer_create()
    labels = np.array([int(path.parent.name[1:]) for path in paths])
    model.train([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths], labels)
    model.write(str(out / "eigen.yml"))


def opencv_recognize(out):
    import cv2

    model = cv2.face.EigenFaceRecognizer_create()
    model.read("models/eigen.yml")
    for path in Path("orl").glob("*/*.pgm"):
        if int(path.stem) > 5:
            label, _ = model.predict(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
            print(json.dumps({"file": path.as_posix(), "nearest": f"s{label}"}))


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
