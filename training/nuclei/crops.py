"""Random crops of labelled pictures, varied as laboratories vary, with the answers to learn."""

from typing import NamedTuple

import cv2
import numpy as np
from skimage.measure import label

from impro_cells.segmentation.levels import Levels, to_input
from impro_cells.segmentation.network import USUAL_RADIUS

SIDE = 128
# The median diameters at which pictures are shown. Outside the first span, the network only
# learns where nuclei are and how large, which is what the search for the scale asks of it.
DIAMETERS, TOO_SMALL, TOO_LARGE = (8, 34), (1.2, 7), (36, 100)
DAB = np.float32([0.45, 1, 1.5])  # its optical densities in red, green and blue
Y, X = np.indices((SIDE, SIDE), np.float32)


class Picture(NamedTuple):
    """A labelled picture: its heights at each halving of its size, and each label's radius."""

    pyramid: list
    labels: np.ndarray
    radii: np.ndarray
    is_stained: bool

    @classmethod
    def load(cls, file, labels_file, is_stained):
        samples = np.atleast_3d(cv2.imread(str(file), cv2.IMREAD_UNCHANGED))[..., 2::-1]
        samples = np.ascontiguousarray(
            samples if is_stained else samples.max(2, keepdims=True), "f4"
        )
        pyramid = [Levels.measure(samples, is_stained, step=1).normalize(samples)]
        while min(pyramid[-1].shape[:2]) >= 16:
            pyramid.append(
                cv2.resize(pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            )
        labels = cv2.imread(str(labels_file), cv2.IMREAD_UNCHANGED)
        radii = np.sqrt(np.bincount(labels.ravel()) / np.pi).astype(np.float32)
        return cls(pyramid, labels, radii, is_stained)

    @property
    def diameter(self):
        radii = self.radii[1:]
        return 2 * np.median(radii[radii > 0]) if radii.any() else 20


class Crop(NamedTuple):
    heights: np.ndarray  # (SIDE, SIDE, 1 or 3)
    labels: np.ndarray
    radii: np.ndarray  # of each pixel's whole nucleus
    is_stained: bool


class Crops:
    """Makes examples from pictures, each of which is drawn as often as its weight says."""

    def __init__(self, pictures, weights, seed):
        self.pictures, self.shares = pictures, np.divide(weights, np.sum(weights))
        self.random = np.random.default_rng(seed)
        self.noise = self.random.standard_normal((1024, 1024), np.float32)

    def make_example(self):
        """The network's input, and the planes of `make_answers`."""
        picture = self.pictures[self.random.choice(len(self.pictures), p=self.shares)]
        span = (DIAMETERS, TOO_SMALL, TOO_LARGE)[self.random.choice(3, p=(0.87, 0.1, 0.03))]
        diameter = self.draw_factor(*span)
        crop = self.cut(picture, diameter, span == DIAMETERS and self.happens(0.35))
        if self.happens(0.03):
            crop = self.make_empty()
        elif crop.is_stained:
            if crop.heights.shape[2] == 3 and self.happens(0.15):
                crop = self.immunostain(crop, diameter)
            crop = self.vary_stain(crop)
        else:
            if self.happens(0.25):
                crop = self.crowd(crop, self.cut(picture, diameter, False))
            crop = self.vary_fluorescence(crop, diameter)
        heights = self.vary_camera(crop.heights)
        return to_input(heights, crop.is_stained), make_answers(crop, span == DIAMETERS)

    def happens(self, chance):
        return self.random.random() < chance

    def draw_factor(self, low, high):
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def draw_field(self, grain):
        """Smooth noise of about unit strength, with features of so many pixels."""
        side = int(SIDE / grain) + 1 if grain > 1 else SIDE
        top, left = self.random.integers(1024 - side, size=2)
        part = self.noise[top : top + side, left : left + side]
        return cv2.resize(part, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)[..., None]

    def cut(self, picture, diameter, may_keep_pixels):
        """Cut a crop at any angle. The picture is mirrored beyond its edges."""
        size = np.array(picture.labels.shape[::-1])
        if may_keep_pixels and DIAMETERS[0] - 2 < picture.diameter < DIAMETERS[1]:
            angle, steps = self.random.integers(4) * np.pi / 2, np.ones(2)
        else:
            angle, stretch = self.random.uniform(0, 2 * np.pi), self.draw_factor(0.85, 1.18)
            steps = picture.diameter / diameter * np.array([stretch, 1 / stretch])
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = turn * steps * [self.random.choice([-1, 1]), 1]
        margin = np.minimum(np.abs(linear).sum(axis=1) * SIDE / 2, size / 2)
        for _ in range(3):  # a crop with no nucleus teaches little
            centre = np.clip(self.random.uniform(0, size), margin, size - margin)
            matrix = np.c_[linear, np.round(centre - linear @ [SIDE / 2, SIDE / 2])]
            labels = warp(picture.labels, matrix, cv2.INTER_NEAREST)
            if np.mean(labels > 0) > 0.03:
                break
        radii = picture.radii[labels] / np.float32(np.sqrt(steps.prod()))
        level = int(np.clip(np.log2(steps.mean()) + 0.3, 0, len(picture.pyramid) - 1))
        matrix = (matrix + np.array([0, 0, 0.5])) / 2**level - [0, 0, 0.5]
        heights = np.atleast_3d(warp(picture.pyramid[level], matrix, cv2.INTER_LINEAR))
        return Crop(heights, number_pieces(labels), radii, picture.is_stained)

    def crowd(self, crop, other):
        """Add those nuclei of another crop that at most touch these, or overlap them a little."""
        areas = np.bincount(other.labels.ravel())
        covered = np.bincount(other.labels.ravel(), (crop.labels > 0).ravel())
        is_added = (covered < 0.2 * areas)[other.labels] & (other.labels > 0)
        weight = cv2.GaussianBlur(cv2.dilate(is_added.astype("f4"), np.ones((3, 3))), (0, 0), 1)
        added = other.heights * weight[..., None]
        heights = np.maximum(crop.heights, added) + 0.3 * np.minimum(crop.heights, added).clip(0)
        is_new = is_added & (crop.labels == 0)
        labels = np.where(is_new, other.labels + crop.labels.max(), crop.labels)
        return Crop(heights, labels, np.where(is_new, other.radii, crop.radii), False)

    def vary_fluorescence(self, crop, diameter):
        heights, inside = crop.heights, (crop.labels > 0).astype(np.float32)
        if self.happens(0.3):  # chromatin and nucleoli
            grains = self.draw_field(diameter * self.draw_factor(0.06, 0.25))
            if self.happens(0.5):
                grains = (grains - 0.8).clip(0) * self.random.choice([-2, 3])
            heights = heights * np.exp(grains * inside[..., None] * self.random.uniform(0.1, 0.35))
        if self.happens(0.3):  # uneven staining
            heights = heights * np.exp(self.draw_field(2 * diameter) * self.random.uniform(0, 0.45))
        if self.happens(0.3):  # cytoplasm, and light from out of focus
            small = cv2.resize(inside, (32, 32), interpolation=cv2.INTER_AREA)
            glow = cv2.GaussianBlur(small, (0, 0), min(diameter, 40) * self.draw_factor(0.07, 0.25))
            glow = cv2.resize(glow, (SIDE, SIDE))[..., None] * self.random.uniform(0.1, 0.7)
            heights = heights + glow * np.exp(
                0.3 * self.draw_field(diameter * self.draw_factor(0.1, 1))
            )
        if self.happens(0.12):  # overexposure
            heights = np.minimum(heights * self.random.uniform(1, 2), 1)
        if self.happens(0.08):
            return self.stain(crop._replace(heights=heights), diameter)
        return crop._replace(heights=heights)

    def stain(self, crop, diameter):
        """Show fluorescent nuclei as haematoxylin or DAB, on a counterstain."""
        dye = np.float32([1.1, 1.1, 0.7] if self.happens(0.7) else [0.75, 1, 1.25])
        fibres = self.draw_field(diameter * self.draw_factor(0.7, 3)) + 0.4 * self.draw_field(3)
        counterstain = (fibres + 1).clip(0, 2) * self.random.uniform(0, 0.25)
        density = 2 * crop.heights.clip(0) * dye + counterstain * np.float32([0.3, 1.5, 0.7])
        return self.vary_stain(crop._replace(heights=1.2 * (1 - np.exp(-density)), is_stained=True))

    def immunostain(self, crop, diameter):
        """Show a stained crop as pale haematoxylin, with DAB in some nuclei or around them."""
        inside = cv2.GaussianBlur((crop.labels > 0).astype(np.float32), (0, 0), 0.8)[..., None]
        haematoxylin = crop.heights[..., :1].clip(0, 1.2) * (0.45 + 0.55 * inside)
        if self.happens(0.3):
            is_positive = self.random.random(crop.labels.max() + 1) < self.random.random()
            dab, strength = haematoxylin * inside * is_positive[crop.labels][..., None] * 2, 0.6
        else:
            grain = diameter * self.draw_factor(0.3, 1.2)
            membranes = np.exp(-np.square(self.draw_field(grain) * self.random.uniform(2, 5)))
            cytoplasm = self.random.uniform(0.2, 0.9) * np.exp(0.25 * self.draw_field(2))
            region = (2 * self.draw_field(diameter * self.draw_factor(3, 12)) + 1).clip(0, 1)
            dab = (cytoplasm + membranes * self.random.random()) * region * (1 - 0.8 * inside)
            strength = self.draw_factor(0.35, 1)
        density = strength * haematoxylin * np.float32([1.15, 1.1, 0.65]) + dab * DAB
        return crop._replace(heights=(1.3 * (1 - np.exp(-density))).astype(np.float32))

    def vary_stain(self, crop):
        heights = crop.heights
        if heights.shape[2] == 3 and self.happens(0.12):
            heights = heights.mean(axis=2, keepdims=True)
        elif heights.shape[2] == 3 and self.happens(0.75):
            saturation = self.draw_factor(0.5, 1.6)
            mixing = (
                saturation * np.eye(3) + (1 - saturation) / 3 + self.random.normal(0, 0.12, (3, 3))
            )
            heights = cv2.transform(heights, mixing / mixing.sum(axis=1).mean())
        elif self.happens(0.3):
            heights = heights * self.random.uniform(0.7, 1.3, 3).astype(np.float32)
        return crop._replace(heights=heights)

    def make_empty(self):
        """A field of noise and uneven light alone."""
        noise = self.draw_field(self.draw_factor(0.5, 4)) * self.random.uniform(0, 0.13)
        light = (self.draw_field(self.draw_factor(90, 400)) + 1.5) * self.random.uniform(0, 0.3)
        if self.happens(0.5):  # vignetting, which darkens the corners
            x, y = self.random.normal(SIDE / 2, SIDE / 10, 2)
            radii = np.hypot(X - x, Y - y)[..., None] / SIDE * self.random.uniform(1, 1.8)
            fading = np.exp(-np.square(radii) * self.draw_factor(0.2, 3))
            fading = (fading - fading.min()) / np.ptp(fading)
            light = (fading if self.happens(0.7) else 1 - fading) * self.random.uniform(0.3, 1.1)
            noise = noise * self.random.random() ** 2
        heights = (noise + light).astype(np.float32)
        if self.happens(0.35):
            heights = self.compress(heights, self.draw_factor(6, 40))
        if self.happens(0.25):
            heights = self.add_hot_pixels(heights)
        nothing = np.zeros((SIDE, SIDE), np.int32)
        return Crop(heights, nothing, nothing + np.float32(1), self.happens(0.3))

    def compress(self, heights, levels):
        """Through a JPEG in which a height of 1 has so many levels."""
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(self.random.integers(50, 95))]
        coded = cv2.imencode(".jpg", (heights * levels + 20).clip(0, 255).astype(np.uint8), quality)
        decoded = cv2.imdecode(coded[1], cv2.IMREAD_UNCHANGED)
        return (np.atleast_3d(decoded) - np.float32(20)) / levels

    def add_hot_pixels(self, heights):
        is_hot = self.draw_field(0) > self.random.uniform(3.2, 4)
        return heights + is_hot * np.float32(self.draw_factor(0.5, 12))

    def vary_camera(self, heights):
        if self.happens(0.5):
            heights = np.sign(heights) * np.abs(heights) ** self.draw_factor(0.7, 1.45)
        if self.happens(0.15):
            heights = np.atleast_3d(
                cv2.GaussianBlur(heights, (0, 0), self.random.uniform(0.5, 1.4))
            )
        heights = heights * self.draw_factor(0.6, 1.6)
        if self.happens(0.3):
            light = self.draw_field(self.draw_factor(60, 300)) + 1
            heights = heights + light * self.random.uniform(0, 0.15)
        if self.happens(0.3):
            strength = self.draw_factor(0.01, 0.13) * np.sqrt(
                heights.clip(0) + self.random.random()
            )
            heights = heights + self.draw_field(self.draw_factor(0.5, 2)) * strength
        if self.happens(0.05):
            heights = self.add_hot_pixels(heights)
        if self.happens(0.06):
            heights = self.compress(heights, self.draw_factor(20, 120))
        return heights.astype(np.float32)


def warp(picture, matrix, interpolation):
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT)


def number_pieces(labels):
    """Give each mirror image of a nucleus a number of its own."""
    return label(labels).astype(np.int32)


def make_answers(crop, teaches_shape):
    """The five planes of the network's output, then the weights of its first and of its shapes."""
    labels, flat = crop.labels, crop.labels.ravel()
    inside, areas = labels > 0, np.maximum(np.bincount(flat), 1)
    radii = np.maximum(np.sqrt(areas / np.pi), 1.5).astype(np.float32)[labels]
    across, down = ((np.bincount(flat, at.ravel()) / areas)[labels] - at for at in (X, Y))
    numbers, square = labels.astype(np.float32), np.ones((3, 3))
    is_core = cv2.erode(numbers, square) == cv2.dilate(numbers, square)
    depth = cv2.distanceTransform((is_core & inside).view(np.uint8), cv2.DIST_L2, 3).clip(0, SIDE)
    deepest = np.zeros(len(areas), np.float32)
    np.maximum.at(deepest, flat, depth.ravel())
    depth = inside * (depth + 0.5) / (deepest[labels] + 0.5)
    size = np.log(np.maximum(crop.radii, 0.3) / USUAL_RADIUS)
    # Each nucleus counts the same in a score, so the pixels of a small one weigh more.
    weight = np.where(inside, np.clip(USUAL_RADIUS / radii, 0.6, 2.5), 1) if teaches_shape else 1
    near = cv2.dilate((weight * inside).astype(np.float32), np.ones((5, 5)))
    planes = inside, depth, across / radii, down / radii, size
    return np.array([*planes, np.maximum(near, 0.7), weight * inside * teaches_shape], np.float32)
