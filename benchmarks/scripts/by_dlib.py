"""Describe each photo's largest face, a process per core: RESNET LANDMARKS FOLDER DOUBLINGS"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import json
import sys
from multiprocessing import Pool
from pathlib import Path

import dlib
import numpy as np
from PIL import Image

detector, network = dlib.get_frontal_face_detector(), dlib.face_recognition_model_v1(sys.argv[1])
landmarks = dlib.shape_predictor(sys.argv[2])


def describe(path):
    photo = np.array(Image.open(path).convert("RGB"))
    box = max(detector(photo, int(sys.argv[4])), key=lambda box: box.area(), default=None)
    if box is None:
        return {"status": "not-a-face"}
    vector = network.compute_face_descriptor(photo, landmarks(photo, box))
    return {"status": "face", "vector": list(vector)}


if __name__ == "__main__":
    with Pool() as pool:
        for row in pool.imap(describe, sorted(Path(sys.argv[3]).rglob("*.jpg")), 4):
            print(json.dumps(row))
