"""OpenCV's Haar cascades, which not every build of it has."""

import threading
from pathlib import Path
from typing import Any

_local = threading.local()  # a classifier keeps the picture that it is working on


def load_cascade(name: str) -> Any:
    """This thread's classifier for one of OpenCV's cascade files, or None if its build has none."""
    import cv2

    loaded = vars(_local)
    if name not in loaded:
        path = Path(getattr(getattr(cv2, "data", None), "haarcascades", ""), name)
        if not (hasattr(cv2, "CascadeClassifier") and path.is_file()):
            return None
        loaded[name] = cv2.CascadeClassifier(str(path))
    return loaded[name]
