"""Pages to train on, real and drawn, with the wear that paper, scanners and phones add.

A page is floats from 0 to 1, the share of the light that it reflects.
"""

import cv2
import numpy as np

from impro_pages.binarization.darkness import measure_darkness
from training.ink.lettering import draw_lines, draw_page, list_fonts

SIDE = 640
DRAWN_PAGES, REAL_SHARE = 500, 0.55


def blur(samples, sigma):
    return cv2.GaussianBlur(samples, (0, 0), sigma)


class Pages:
    def __init__(self, real, seed):
        """``real`` holds pairs of bytes: a page, and 255 where its ink is."""
        self.rng, self.real, fonts = np.random.default_rng(seed), real, list_fonts()
        self.drawn = [draw_page(self.rng, fonts) for _ in range(DRAWN_PAGES)]
        self.strokes = [_extract_strokes(*pair) for pair in real]
        self.grain = self.rng.standard_normal((2 * SIDE, 2 * SIDE), np.float32)

    def make_example(self):
        """A page as bytes, and where its ink is."""
        is_real = self.happens(REAL_SHARE)
        page, truth = self.take_real() if is_real else self.make_drawn()
        rate = 0.6 if is_real else 1  # real pages have wear of their own
        if self.happens(0.35 * rate) and truth.any():
            page = self.add_show_through(page, truth)
        if self.happens(0.25 * rate):
            page = self.defocus(page, truth)
        if self.happens(0.4 * rate):
            page = self.add_stains(page)
        if self.happens(0.5 * rate):
            page = self.add_shadows(page)
        if self.happens(0.12):
            page, truth = self.add_margin(page, truth)
        if self.happens(0.25):
            turns = self.rng.integers(1, 4)
            page, truth = np.rot90(page, turns), np.rot90(truth, turns)
        return self.photograph(page, rate), truth

    def happens(self, chance):
        return self.rng.random() < chance

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def between(self, low, high):
        """A number whose logarithm is uniform."""
        return float(low * (high / low) ** self.rng.random())

    def make_noise(self, size):
        """Values around 0 that vary over about so many pixels."""
        count = int(SIDE / size) + 2
        x, y = self.rng.integers(2 * SIDE - count, size=2)
        coarse = self.grain[y : y + count, x : x + count]
        return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)

    def place(self, layers, scale):
        """The same piece of some layers of bytes, slanted and scaled."""
        height, width = layers[0].shape
        angle = self.rng.normal(0, 4) * self.happens(0.7)
        middle = self.rng.uniform(0.25, 0.75, 2) * (width, height)
        matrix = cv2.getRotationMatrix2D(middle.tolist(), angle, scale)
        matrix[:, 2] += SIDE / 2 - middle
        return [
            cv2.warpAffine(layer, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_WRAP)
            / np.float32(255)
            for layer in layers
        ]

    def take_real(self):
        page, ink = self.place(self.pick(self.real), self.between(0.6, 1.6))
        page **= self.between(0.7, 1.6)
        if self.happens(0.3):  # it fades, all over or in places
            kept = np.clip(self.between(0.35, 0.8) + 0.3 * self.make_noise(300), 0.3, 1)
            page = page * kept + np.percentile(page[::8, ::8], 75) * (1 - kept)
        return page, ink > 0.5

    def make_drawn(self):
        (cover,) = self.place([self.pick(self.drawn)], self.between(0.7, 1.5))
        if self.happens(0.3):  # few words, or none
            cover *= self.make_noise(300) > self.rng.uniform(0.2, 2.5)
            if self.happens(0.7):
                (lines,) = self.place([draw_lines(self.rng)], 1)
                cover = np.maximum(cover, lines)
        truth = cover > np.clip(0.55 * cv2.dilate(cover, np.ones((5, 5))), 0.2, 0.44)
        depth = np.full_like(
            cover, self.rng.uniform(0.6, 1) if self.happens(0.7) else self.between(0.12, 0.6)
        )
        if depth[0, 0] > 0.3 and self.happens(0.45):  # pencil or pale print beside dark print
            faint = max(depth[0, 0] * self.rng.uniform(0.2, 0.6), 0.14)
            if self.happens(0.5):
                top = self.rng.integers(SIDE - 100)
                depth[top : top + self.rng.integers(60, 400)] = faint
            else:
                depth += (faint - depth) * np.clip(
                    0.5 + self.make_noise(self.between(60, 300)), 0, 1
                )
        paper = np.ones_like(cover)
        if self.happens(0.6):
            depth *= np.clip(
                1 + self.between(0.03, 0.15) * self.make_noise(self.between(1.5, 12)), 0.5, 1.1
            )
            for size in (self.between(1.2, 4), self.between(4, 15), self.between(15, 80)):
                paper += min(self.between(0.003, 0.04), depth.min() / 6) * self.make_noise(size)
        if self.happens(0.15):  # a tinted cell, or a highlighter
            (x, y), height = self.rng.integers(SIDE - 100, size=2), self.rng.integers(40, 200)
            paper[y : y + height, x // 2 : x + 200] *= 1 - self.rng.uniform(0.1, 0.5) * depth.min()
        page = paper * (1 - np.minimum(depth, 1) * cover) * self.rng.uniform(0.6, 1)
        return blur(page, self.between(0.3, 1.3)), truth

    def add_show_through(self, page, truth):
        """Writing from the back: mirrored, softer and fainter."""
        source = self.pick(self.strokes if self.happens(0.6) else self.drawn)
        (back,) = self.place([source], self.between(0.7, 1.5))
        contrast = 1 - np.percentile(page[truth], 25) / np.percentile(page[::8, ::8], 80)
        back = blur(back[:, ::-1], self.between(1.1, 3.5))
        back *= np.clip(1 + 0.25 * self.make_noise(self.between(4, 100)), 0.2, 1.3)
        if self.happens(0.4):  # the back is written on where the front is
            back *= np.clip(blur(np.float32(truth), 12) * 30, 0, 1)
        return page * (1 - back * max(contrast, 0) * self.rng.uniform(0.15, 0.65))

    def defocus(self, page, truth):
        """Blur the page, or a part of it, no further than its strokes can bear."""
        edges = np.count_nonzero(truth[1:] != truth[:-1]) + 1
        stroke = 1.3 * np.count_nonzero(truth) / edges
        blurred = blur(page, np.clip(stroke * self.rng.uniform(0.25, 0.7), 0.6, 3.5))
        share = np.clip(0.7 + self.make_noise(500), 0, 1) if self.happens(0.3) else 1
        return page + share * (blurred - page)

    def add_stains(self, page):
        size = self.between(25, 250)
        field = self.make_noise(size) + 0.2 * self.make_noise(size / 4) + 0.04 * self.make_noise(4)
        field = (field - self.rng.uniform(0.6, 2.2)) * size / self.between(4, 60)
        stain = np.clip(field, 0, 1) * (1 + 0.12 * self.make_noise(self.between(3, 30)))
        if self.happens(0.4):  # a tide line
            stain = 0.6 * stain + 0.5 * np.exp(-np.minimum((field - 0.7) ** 2, 30))
        return page * (1 - self.rng.uniform(0.1, 0.45) * stain)

    def measure_across(self, angle, waves):
        """Each pixel's distance from a line through the middle, which may be wavy."""
        steps = np.arange(SIDE, dtype=np.float32) - SIDE / 2
        across = steps * np.float32(np.cos(angle)) + steps[:, None] * np.float32(np.sin(angle))
        return across + waves * self.make_noise(self.between(100, 500))

    def add_shadows(self, page):
        across = self.measure_across(self.rng.uniform(0, 2 * np.pi), self.between(2, 120))
        across += self.rng.uniform(-250, 250)
        softness = self.between(6, 200)
        if self.happens(0.35):  # of a finger, a fold or the gutter
            shade = np.exp(-(np.abs(across / max(softness / 2, 8)) ** self.rng.choice([1, 2])))
            return page * (1 - self.rng.uniform(0.1, 0.5) * shade)
        shade = np.clip(0.5 + across / softness, 0, 1)
        if self.happens(0.25):  # grime
            shade *= 1 + self.between(0.04, 0.25) * self.make_noise(self.between(1.5, 6))
        return page * (1 - self.rng.uniform(0.15, 0.7) * shade)

    def add_margin(self, page, truth):
        """What lies beyond the sheet: the edges of other leaves, a binding, a desk or a lid."""
        paper = float(np.percentile(page[::8, ::8], 80))
        for side in self.rng.choice(4, self.rng.integers(1, 3), replace=False):
            across = self.measure_across(
                side * np.pi / 2 + self.rng.normal(0, 0.03), self.between(0.5, 8)
            )
            across += self.between(0.1, 1.5) * self.make_noise(6) - SIDE / 2 + self.between(15, 450)
            profile, at = np.empty(SIDE, np.float32), 0
            for _ in range(self.rng.integers(7) * self.happens(0.6)):
                seam, leaf = self.rng.integers(1, 5), self.rng.integers(3, 13)
                profile[at:] = paper * self.rng.uniform(0.35, 0.85)
                profile[at + seam :] = paper * self.rng.uniform(0.6, 1)
                at += seam + leaf
            profile[at:] = paper * self.between(0.03, 0.6)
            beyond = profile[np.clip(across, 0, SIDE - 1).astype(int)]
            grain = self.make_noise(self.between(1.5, 12))
            if self.happens(0.4):  # wood
                grain = cv2.resize(grain[:, : SIDE // 12], (SIDE, SIDE))
            beyond *= 1 + self.between(0.02, 0.18) * (grain.T if self.happens(0.5) else grain)
            share = np.clip(0.5 + across / self.between(1.5, 8), 0, 1)
            page, truth = page * (1 - share) + blur(beyond, 1) * share, truth & (across < -3)
        return page, truth

    def photograph(self, page, rate):
        if self.happens(0.15):  # a phone sharpens
            page = page + self.rng.uniform(0.3, 1.2) * (
                page - blur(np.ascontiguousarray(page), 1.5)
            )
        if self.happens(0.75 * rate):
            page = page + self.between(0.002, 0.022) * self.make_noise(self.between(1, 2))
        page = np.ascontiguousarray(np.clip(page * 255 + 0.5, 0, 255), np.uint8)
        if self.happens(0.4):
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(self.rng.integers(35, 95))]
            page = cv2.imdecode(cv2.imencode(".jpg", page, quality)[1], cv2.IMREAD_GRAYSCALE)
        return page


def _extract_strokes(page, ink):
    """A real page's writing alone, with its strongest strokes at 255."""
    darkness = measure_darkness(page)
    strokes = cv2.convertScaleAbs(darkness.pixels, alpha=255 / darkness.contrast)
    return strokes[: ink.shape[0], : ink.shape[1]] & cv2.dilate(ink, None)
