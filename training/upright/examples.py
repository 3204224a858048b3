"""Turning clean sheets into patches of worn, scanned pages, and making patches without text."""

from pathlib import Path

import cv2
import numpy as np
import skimage

from impro_pages.orientation.patches import SIDE
from training.upright import sheets

NO_TEXT = 4  # the class after the four turns
PHOTOS = (  # of scikit-image
    "astronaut.png brick.png camera.png chelsea.png coffee.png coins.png grass.png gravel.png "
    "horse.png hubble_deep_field.jpg ihc.png moon.png motorcycle_left.png retina.jpg rocket.jpg"
)
PICTURE_SHARE = 0.11
# The shares of ranges of the type's size, in pixels. What is too small or large counts as no text.
SIZES = {(3, 6.5): 0.06, (8, 12): 0.22, (12, 26): 0.65, (26, 44): 0.05, (64, 150): 0.02}
LEGIBLE = 7, 50
PATCHES_A_SHEET = 12


class Examples:
    def __init__(self, clean_sheets, random):
        self.sheets, self.random = clean_sheets, random
        self.wear = 0  # scales the chance of every flaw
        self.numbers = np.random.default_rng(random.getrandbits(32))
        self.noise = self.numbers.standard_normal((1024, 1024), np.float32)
        folder = Path(skimage.__file__).parent / "data"
        self.photos = [cv2.imread(folder / name, cv2.IMREAD_GRAYSCALE) for name in PHOTOS.split()]

    def make(self, count):
        """About so many patches, shuffled, and their classes: quarter turns anticlockwise."""
        patches, classes = [], []
        while len(patches) < count:
            if self.random.random() < PICTURE_SHARE:
                ink, has_text = self.make_picture(), False
                page = self.scan(ink)
            else:
                low, high = self.random.choices(list(SIZES), SIZES.values())[0]
                em = low * (high / low) ** self.random.random()
                ink, has_text = self.make_text(em), LEGIBLE[0] < em < LEGIBLE[1]
                page = self.scan(self.add_clutter(ink))
            for y, x in self.numbers.integers(0, len(page) - SIDE + 1, (PATCHES_A_SHEET, 2)):
                place, turns = np.s_[y : y + SIDE, x : x + SIDE], self.random.randrange(4)
                if not has_text or cv2.mean(ink[place])[0] > 0.015:
                    patches.append(np.rot90(page[place], turns))
                    classes.append(turns if has_text else NO_TEXT)
        order = self.numbers.permutation(len(patches))
        return np.array(patches)[order], np.array(classes)[order]

    def happens(self, chance):
        return self.random.random() < chance * self.wear

    def make_field(self, side, grain):
        """Smooth noise that changes over about `grain` pixels."""
        count = int(side / grain) + 1
        y, x = (self.random.randrange(len(self.noise) - count) for _ in "yx")
        part = self.noise[y : y + count, x : x + count]
        return cv2.resize(part, (side, side), interpolation=cv2.INTER_CUBIC)

    def make_text(self, em):
        """Ink from 0 to 1: a sheet bent, slanted, thinned or thickened, `em` pixels large."""
        random = self.random
        sheet, is_hand = random.choice(self.sheets)
        side = int(np.clip(sheets.SIDE * em / sheets.EM, SIDE + 8, 3 * SIDE))
        fine = int(side * max(sheets.EM / em, 1))
        angle = random.gauss(0, 12 if self.happens(0.2) else 2.5)
        slant = random.gauss(0, 0.25 if is_hand else 0.03)
        width = np.exp(random.gauss(0, 0.2 if is_hand or self.happens(0.2) else 0.06))
        linear = (
            np.array([[width, slant], [0, 1]]) @ cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2]
        )
        linear *= side * sheets.EM / em / fine
        slack = max(sheets.SIDE - fine, 0) / 2
        center = sheets.SIDE / 2 + self.numbers.uniform(-slack, slack, 2)
        matrix = np.column_stack([linear, center - linear @ [fine / 2, fine / 2]])
        ink = cv2.warpAffine(sheet, matrix, (fine, fine), flags=cv2.WARP_INVERSE_MAP | 1)
        if is_hand or self.happens(0.15):
            grain = random.uniform(9, 30)
            reach = grain * random.uniform(0.03, 0.13 if is_hand else 0.06)
            steps = np.arange(fine, dtype=np.float32)
            x, y = (self.make_field(fine, grain) * reach + at for at in (steps, steps[:, None]))
            ink = cv2.remap(ink, x, y, cv2.INTER_LINEAR)
        if self.happens(0.3):
            ink = cv2.dilate(ink, np.ones((random.randint(1, 3), random.randint(1, 3)), np.uint8))
        if self.happens(0.4):  # ink that spreads or breaks up, and a threshold
            soft = cv2.GaussianBlur(ink, (0, 0), random.uniform(0.5, 1.3))
            edge = self.make_field(fine, random.uniform(1.5, 5)) * random.uniform(0, 0.25) + 1
            level = int(soft.max()) * random.uniform(0.25, 0.55)
            ink = cv2.compare(soft * edge, level, cv2.CMP_GT)
        ink = cv2.resize(ink, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
        ink /= max(ink.max(), 1)
        # What shows through from the back is mirrored, and the same way up.
        return ink[:, ::-1].copy() if self.happens(0.02) else ink

    def add_clutter(self, ink):
        """Uneven ink, rules, the back of the sheet, and pictures behind the text."""
        random, side = self.random, len(ink)
        ink = ink.copy()
        if self.happens(0.35):
            fading = self.make_field(side, random.uniform(2, 30)) * random.uniform(0.1, 0.3)
            ink *= (fading + 0.8).clip(0.1, 1)
        if self.happens(0.25):
            ink = np.maximum(ink, self.draw_rules(side) * random.uniform(0.3, 1))
        if self.happens(0.15):
            back = cv2.GaussianBlur(ink[:, ::-1], (0, 0), random.uniform(0.6, 1.5))
            ink = np.maximum(ink, np.roll(back, random.randrange(30), 0) * random.uniform(0.1, 0.6))
        if self.happens(0.1):
            ink = np.maximum(ink, self.cut_photo(side) * random.uniform(0.2, 0.6))
        if self.happens(0.1):
            specks = self.make_field(side, random.uniform(1, 3)) > random.uniform(1.8, 2.8)
            ink = np.maximum(ink, specks)
        return ink

    def draw_rules(self, side):
        random, rules = self.random, np.zeros((side, side), np.uint8)
        for is_down in random.choice([[False], [False], [True], [False, True]]):
            tilt, pitch, width = (
                random.gauss(0, 4),
                random.randint(14, 70),
                random.choice([1, 1, 2]),
            )
            for at in range(random.randrange(pitch), side, pitch):
                ends = np.array([[0, at], [side, at + round(tilt)]])[:, :: -1 if is_down else 1]
                cv2.line(rules, *ends.tolist(), 255, width, cv2.LINE_AA)
        return rules / np.float32(255)

    def cut_photo(self, side):
        random, photo = self.random, self.random.choice(self.photos)
        size = int(min(side * 2 ** random.uniform(-1, 2), *photo.shape))
        y, x = (random.randint(0, length - size) for length in photo.shape)
        part = photo[y : y + size, x : x + size]
        return 1 - cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)

    def make_picture(self):
        """Ink that is no text: a photo, a halftone, blots, rules, bars or a drawing."""
        random, side = self.random, 3 * SIDE
        kind = random.choices(
            ["photo", "dots", "blots", "rules", "bars", "drawing"], [8, 1, 2, 1, 1, 4]
        )
        match kind[0]:
            case "photo":
                return self.cut_photo(side)
            case "dots":
                wave = np.sin(np.arange(side, dtype=np.float32) * random.uniform(0.6, 2.5))
                return np.float32(self.cut_photo(side) > (wave * wave[:, None] + 1) / 2)
            case "blots":
                field = self.make_field(side, random.uniform(1, 12)) - random.uniform(0, 2.5)
                return (field * random.uniform(0.3, 4)).clip(0, 1)
            case "rules":
                return self.draw_rules(side)
            case "bars":
                bars = np.float32(self.make_field(side, random.uniform(1, 4))[0] > 0)
                return bars * (self.make_field(side, 40)[:, :1] > 0)
        drawing = np.zeros((side, side), np.uint8)
        reach, width = random.uniform(4, 40), random.choice([1, 1, 2])
        for _ in range(random.randint(3, 40)):
            start = self.numbers.integers(0, side, 2)
            path = np.int32(start + self.numbers.normal(0, reach, (random.randint(2, 4), 2)))
            if random.random() < 0.5:
                cv2.polylines(drawing, [path], False, 255, width, cv2.LINE_AA)
            elif random.random() < 0.5:
                cv2.rectangle(drawing, *path[:2].tolist(), 255, random.choice([width, width, -1]))
            else:
                axes, arc = np.abs(path[0] - start).tolist(), random.uniform(90, 500)
                cv2.ellipse(
                    drawing, start.tolist(), axes, random.uniform(0, 360), 0, arc, 255, width
                )
        return drawing / np.float32(255)

    def scan(self, ink):
        """Bytes, as a scanner or a camera gives them."""
        random, side = self.random, len(ink)
        if self.happens(0.5):
            ink = cv2.GaussianBlur(ink, (0, 0), random.uniform(0.3, 0.9))
        if self.happens(0.15):  # sharpening
            ink = ink + (ink - cv2.GaussianBlur(ink, (0, 0), 1.5)) * random.uniform(0.3, 1.5)
        if self.happens(0.07):
            ink = np.float32(ink > ink.max() * random.uniform(0.3, 0.5))
        contrast = random.uniform(0.12, 1)
        page = 1 - ink * contrast
        page = 2 - contrast - page if self.happens(0.06) else page
        if self.happens(0.4):  # stains and uneven light
            stains = self.make_field(side, random.uniform(8, 80))
            stains = np.tanh(stains * 5) if self.happens(0.25) else stains
            page *= 1 + stains * contrast * random.uniform(0, 0.15)
        if self.happens(0.7):
            grain = self.make_field(side, random.uniform(1, 2.5))
            page += grain * contrast * random.uniform(0, 0.07)
        page = (page * random.uniform(130, 270)).clip(0, 255).astype(np.uint8)
        if self.happens(0.25):
            _, data = cv2.imencode(".jpg", page, [cv2.IMWRITE_JPEG_QUALITY, random.randint(25, 85)])
            page = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)
        return page
