"""Drawn faces, for the demo and for tests. They say nothing about accuracy on real ones."""

import cv2
import numpy as np

from impro import Array

_WIDTH, _HEIGHT, _FINE = 92, 112, 4  # drawn four times as large, then reduced


def draw_face(seed: int, person: int, picture: int) -> Array:
    """Features follow from the seed and the person; pose, light and smile from the picture too."""
    trait = np.random.default_rng([seed, person]).uniform
    mood = np.random.default_rng([seed, person, picture + 1])
    canvas: Array = np.full((_HEIGHT * _FINE, _WIDTH * _FINE), trait(40, 110), np.uint8)

    def oval(
        x: float,
        y: float,
        across: float,
        down: float,
        shade: float,
        tilt: float = 0,
        arc: tuple[int, int] = (0, 360),
        line: float = 0,
    ) -> None:
        centre = (round((_WIDTH / 2 + x) * _FINE), round(y * _FINE))
        axes = (round(across * _FINE), round(down * _FINE))
        cv2.ellipse(canvas, centre, axes, tilt, *arc, shade, round(line * _FINE) or -1)

    skin, hair, wide, tall = trait(125, 215), trait(10, 150), trait(28, 38), trait(40, 49)
    eyes, apart, eye = trait(45, 55), trait(12, 17), trait(4.5, 7)
    nose, mouth = eyes + trait(14, 21), eyes + trait(28, 35)
    oval(0, trait(42, 58), wide + trait(2, 8), trait(38, 52), hair)
    oval(0, 112, trait(14, 20), 22, skin * 0.75)
    oval(0, 58, wide, tall, skin)
    oval(trait(-14, 14), trait(12, 22), wide * trait(0.8, 1.1), trait(9, 16), hair, trait(-22, 22))
    if trait() < 0.3:
        oval(0, mouth + 4, wide * 0.62, trait(11, 15), hair * 0.7 + 20)
    brow, slant, thick, wears_glasses = trait(6, 10), trait(-18, 18), trait(1, 3), trait() < 0.35
    for side in (-1, 1):
        oval(side * apart, eyes, eye + 3, eye, skin * 0.8)
        oval(side * apart, eyes, eye, eye / 2, 235)
        oval(side * apart + mood.normal(0, 0.3), eyes, eye / 2.3, eye / 2.3, 30)
        oval(side * apart, eyes - brow + 2, eye + 2, 2.5, hair / 2, side * slant, (180, 360), thick)
        if wears_glasses:
            oval(side * apart, eyes, apart - 2, eye + 2, 25, line=1.2)
    oval(0, nose - 2, trait(4, 8), trait(3, 5), skin * 0.55, arc=(0, 180), line=1.4)
    lips, smile = trait(8, 15), mood.uniform(2, 4)
    oval(0, mouth - 2, lips, smile, skin * 0.35, arc=(0, 180), line=trait(2, 3.5))

    # A complexion and a backdrop of its own, or drawings are far more alike than people.
    blotches = cv2.resize(trait(-1, 1, (16, 13)), canvas.shape[::-1], interpolation=cv2.INTER_CUBIC)
    canvas = np.clip(canvas * (1 + 0.2 * blotches), 0, 255)

    tilt, zoom = trait(-9, 9) + mood.normal(0, 1.5), trait(0.98, 1.25) + mood.normal(0, 0.012)
    pose = cv2.getRotationMatrix2D((_WIDTH * 2, _HEIGHT * 2), tilt, zoom)
    pose[:, 2] += (trait(-6, 6, 2) + mood.normal(0, 0.6, 2)) * _FINE
    posed = cv2.warpAffine(canvas, pose, canvas.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    small = cv2.resize(posed, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
    face = cv2.GaussianBlur(small, (0, 0), 0.6)
    light = mood.normal(1, 0.03) + mood.normal(0, 0.05) * np.linspace(-1, 1, _WIDTH)
    noisy = face * light + mood.normal(0, 1.5, face.shape)
    return np.asarray(np.clip(noisy, 0, 255).round(), np.uint8)
