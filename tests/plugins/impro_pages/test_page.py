"""`page`, on drawn sheets seen through a known camera."""

import cv2
import numpy as np
import PIL.Image
import pytest
from PIL.ExifTags import IFD, Base
from skimage import data

import impro
from impro import Image, Resolution, Word, Words
from impro_pages import page

WIDTH, HEIGHT = 500, 707
FRAME = (750, 1000)
DOTS = np.array([(40, 40), (460, 40), (460, 667), (40, 667)])


def draw_sheet():
    """Lines of text, with a red dot near each corner."""
    sheet = np.full((HEIGHT, WIDTH, 3), 238, np.uint8)
    random = np.random.default_rng(0)
    for y in range(80, 640, 18):
        text = "".join(random.choice(list("etaoinshrdlu  "), 52))
        cv2.putText(sheet[:, :450], text, (50, y), 0, 0.5, (30, 30, 30), 1, cv2.LINE_AA)
    for dot in DOTS.tolist():
        cv2.circle(sheet, dot, 5, (220, 0, 0), -1)
    return sheet


def draw_desk(kind):
    if kind == "gravel":
        return cv2.cvtColor(cv2.resize(data.gravel(), FRAME), cv2.COLOR_GRAY2RGB)
    grain = cv2.resize(np.random.default_rng(1).normal(0, 1, (12, 200)), FRAME)[..., None]
    color, strength = {"dark": (35, 2), "wood": ((170, 120, 70), 9), "pale": (222, 1)}[kind]
    return np.broadcast_to(color + strength * grain, (*FRAME[::-1], 3))


def photograph(sheet, desk="wood", turn=(0.35, -0.2, 0.15), shift=(0, 0), lens=28, far=1.2):
    """The picture, and the map from the sheet to it."""
    focal = lens / 43.27 * np.hypot(*FRAME)
    camera = np.array([[focal, 0, FRAME[0] / 2], [0, focal, FRAME[1] / 2], [0, 0, 1]])
    pose = np.column_stack([cv2.Rodrigues(np.array(turn, float))[0][:, :2], (*shift, far * focal)])
    matrix = camera @ pose @ [[1, 0, -WIDTH / 2], [0, 1, -HEIGHT / 2], [0, 0, 1]]
    cover = cv2.warpPerspective(np.ones(sheet.shape), matrix, FRAME)
    seen = cv2.warpPerspective(sheet, matrix, FRAME, borderMode=cv2.BORDER_REPLICATE)
    light = np.linspace(1, 0.85, FRAME[1])[:, None, None]
    return ((seen * cover + draw_desk(desk) * (1 - cover)) * light).astype(np.uint8), matrix


def find_dots(image):
    """The red dots, in reading order."""
    pixels = np.asarray(image).astype(int)
    is_red = (pixels[..., 0] > 130) & (pixels[..., 1] < 60)
    dots = cv2.connectedComponentsWithStats(is_red.astype(np.uint8))[3][1:]
    return dots[np.argsort(dots @ (1, 3))]


def assert_is_the_sheet(found):
    assert found.height / found.width == pytest.approx(HEIGHT / WIDTH, rel=0.01)
    dots = (find_dots(found) + 0.5) * (WIDTH / found.width, HEIGHT / found.height) - 0.5
    assert np.abs(dots - DOTS[[0, 1, 3, 2]]).max() < 2.5
    pixels = np.asarray(found)
    assert min(side.min() for side in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])) > 150


@pytest.mark.parametrize("desk", ["dark", "wood", "pale", "gravel"])
@pytest.mark.parametrize("turn", [(0.35, -0.2, 0.15), (0.5, 0, 0), (0.01, 0.01, -0.3)])
def test_a_photographed_sheet_comes_out_square_on(desk, turn):
    assert_is_the_sheet(page(photograph(draw_sheet(), desk, turn)[0]))


def test_the_nearest_side_is_not_shrunk():
    photo, matrix = photograph(draw_sheet(), turn=(0.6, 0, 0))
    top = cv2.perspectiveTransform(np.array([[(0.0, 0), (WIDTH, 0)]]), matrix)[0]
    assert page(photo).width >= np.ptp(top[:, 0]) - 4


def test_a_corner_out_of_the_frame_is_filled_with_paper():
    assert_is_the_sheet(page(photograph(draw_sheet(), turn=(0.1, 0.1, 0.3), shift=(125, 0))[0]))


def test_a_side_out_of_the_frame_leaves_the_rest_true():
    photo, _ = photograph(draw_sheet(), turn=(0.3, 0.1, 0), shift=(0, 290))
    found = page(photo)
    left, right = find_dots(found)[:2]
    assert abs(left[1] - right[1]) < 2
    assert left / (right[0] - left[0]) == pytest.approx([40 / 420] * 2, abs=0.006)


def test_a_thumb_a_shadow_and_a_torn_corner_do_not_move_the_sides():
    photo, matrix = photograph(draw_sheet())
    expected = page(photo).size
    thumb, corner = cv2.perspectiveTransform(np.array([[(0.0, 350), (WIDTH, 0)]]), matrix)[0]
    cv2.circle(photo, thumb.astype(int), 35, (200, 150, 125), -1)
    cv2.circle(photo, corner.astype(int), 25, (170, 120, 70), -1)
    photo[600:] = photo[600:] * 0.6
    assert page(photo).size == pytest.approx(expected, abs=3)


def test_a_banner_at_the_edge_of_a_photographed_sheet_stays():
    sheet = draw_sheet()
    sheet[:90] = (20, 40, 110)
    found = page(photograph(sheet)[0])
    assert found.height / found.width == pytest.approx(HEIGHT / WIDTH, rel=0.01)


def test_text_stays_where_the_sheet_bulges_beyond_a_straight_side():
    photo = draw_desk("wood").astype(np.uint8)
    photo[150 : 150 + HEIGHT, 125 : 125 + WIDTH] = draw_sheet()
    photo[126:150, 310:440] = 238
    cv2.putText(photo, "Chapter seven", (322, 145), 0, 0.5, (0, 0, 200), 1)

    assert count_blue(page(photo).pixels) == count_blue(photo)


def count_blue(pixels):
    return np.sum(pixels[..., 2] > pixels[..., 0] + 80.0)


def count_letters(pixels):
    """The blue marks, of which each is a letter."""
    is_blue = pixels[..., 2] > pixels[..., 0] + 60.0
    areas = cv2.connectedComponentsWithStats(is_blue.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return np.sum(areas > 10)


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("size", [0.7, 1.6])
def test_lettering_stays_on_a_banner_of_the_desks_color(quarters, size):
    sheet = np.rot90(draw_sheet(), quarters).copy()
    sheet[:110] = 35
    cv2.putText(sheet, "N E W S" if size < 1 else "NEWS", (60, 70), 0, size, (140, 200, 255), 2)
    photo, _ = photograph(np.rot90(sheet, -quarters).copy(), "dark")
    found = page(photo)
    assert count_letters(found.pixels) == count_letters(photo) > 0
    assert found.width * found.height < 0.6 * photo[..., 0].size


def test_a_hard_shadows_edge_is_no_side():
    sheet = draw_sheet()
    sheet[60:330] = 238
    cv2.putText(sheet, "Ada Miller, High Street", (60, 90), 0, 0.8, (0, 0, 200), 2)
    cv2.rectangle(sheet, (30, 120), (470, 680), (20, 20, 20), 5)
    photo, _ = photograph(sheet, "dark", turn=(0.02, 0.02, 0.02), far=0.72)
    y, x = np.indices(photo.shape[:2])
    photo[y < 330 + x / 2] = photo[y < 330 + x / 2] * 0.42
    assert count_letters(page(photo).pixels) >= count_letters(photo) > 0


@pytest.mark.parametrize("slant", [-0.15, 0.1, 0.25])
def test_a_shadows_edge_through_an_illustration_is_no_side(slant):
    sheet = np.full((HEIGHT, WIDTH, 3), 238, np.uint8)
    sheet[20:640, 30:470] = cv2.resize(data.astronaut(), (440, 620)) // 2 + 100
    photo, _ = photograph(sheet, "dark", turn=(0.1, 0.05, -0.1))
    y, x = np.indices(photo.shape[:2])
    is_shaded = x < 270 + slant * (y - 500)
    photo[is_shaded] = photo[is_shaded] * 0.45
    found = page(photo)
    is_whole = found.height / found.width == pytest.approx(HEIGHT / WIDTH, rel=0.03)
    assert is_whole or found.size == FRAME


def test_a_photo_without_a_sheet_keeps_its_black_border(caplog):
    image = Image(cv2.copyMakeBorder(data.chelsea(), 30, 30, 0, 0, cv2.BORDER_CONSTANT))
    assert page(image) is image
    assert "no sheet" in caplog.text


def test_lettering_on_another_thing_on_the_desk_is_cut_off():
    photo, _ = photograph(draw_sheet(), "dark", turn=(0.1, 0.1, 0))
    photo[20:90, 200:500] = 120
    cv2.putText(photo, "Calculator", (230, 65), 0, 1, (255, 255, 255), 2)
    assert_is_the_sheet(page(photo))


@pytest.mark.parametrize("thickness", [8, 20])
def test_a_printed_frame_is_no_border_when_the_page_fills_the_photo(thickness, caplog):
    sheet = draw_sheet()
    cv2.rectangle(sheet, (30, 38), (470, 669), (20, 20, 20), thickness)
    image = Image(photograph(sheet, turn=(0.03, 0.02, 0.015), far=0.63)[0])
    assert page(image) is image
    assert not caplog.text


@pytest.mark.parametrize("desk", ["wood", "pale"])
@pytest.mark.parametrize("shift", [(130, 0), (0, -170)])
def test_a_photo_with_desk_on_one_side_only_is_named(desk, shift, caplog):
    image = Image(photograph(draw_sheet(), desk, (0.02, 0, 0.02), shift, far=0.6)[0])
    assert page(image) is image
    assert "no sheet" in caplog.text


def test_a_tinted_page_that_fills_the_photo_passes_without_a_note(caplog):
    sheet = (draw_sheet() * (0.7, 0.75, 0.85)).astype(np.uint8)
    sheet[170:560, 45:455] = draw_sheet()[170:560, 45:455]
    image = Image(photograph(sheet, turn=(0.03, 0.02, 0.03), far=0.6)[0])
    assert page(image) is image
    assert not caplog.text


@pytest.mark.parametrize(
    ("turn", "far"), [((0.85, 0, 0), 1.3), ((0.1, 0, 0.7), 1.3), ((0.2, 0.1, -0.1), 1.75)]
)
def test_a_steep_a_turned_and_a_small_sheet_are_found(turn, far):
    assert_is_the_sheet(page(photograph(draw_sheet(), turn=turn, far=far)[0]))


@pytest.mark.parametrize("dpi", [72, 300])
def test_exif_gives_the_focal_length_and_a_cameras_resolution_goes(cli, dpi):
    exif = PIL.Image.Exif()
    exif.update({Base.XResolution: dpi, Base.YResolution: dpi, Base.ResolutionUnit: 2})
    exif.get_ifd(IFD.Exif)[Base.FocalLengthIn35mmFilm] = 70
    photo, _ = photograph(draw_sheet(), turn=(0.6, 0, 0), lens=70)
    PIL.Image.fromarray(photo).save("a.jpg", exif=exif, dpi=(dpi, dpi), quality=95, subsampling=0)
    assert "resolution" not in cli("read a.jpg then page then write b.png").err
    assert_is_the_sheet(impro.read("b.png"))
    assert impro.read("b.png").metadata.resolution is None


@pytest.mark.parametrize(
    "borders", [(30, 0, 0, 0), (0, 4, 0, 0), (0, 50, 20, 0), (9, 9, 0, 70), (20, 30, 40, 50)]
)
def test_a_scans_borders_are_cropped_off(borders):
    scan = cv2.copyMakeBorder(draw_sheet(), *borders, cv2.BORDER_CONSTANT, value=(12, 12, 12))
    found = page(Image(scan).with_metadata(resolution=Resolution(200, 200)))
    assert found.metadata.resolution == Resolution(200, 200)
    left, top = (DOTS[0] - find_dots(found)[0]).round().astype(int)
    assert found.size == pytest.approx((WIDTH, HEIGHT), abs=2)
    assert np.array_equal(found, draw_sheet()[top : top + found.height, left : left + found.width])


def scan_crooked(angle, margin):
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), angle, 1)
    matrix[:, 2] += margin
    return cv2.warpAffine(draw_sheet(), matrix, (WIDTH + 2 * margin, HEIGHT + 2 * margin))


@pytest.mark.parametrize(("angle", "margin"), [(2, 0), (-3, 40)])
@pytest.mark.parametrize("stretch", [1, 2])
def test_a_crooked_scan_is_turned_and_keeps_its_resolution(angle, margin, stretch):
    scan = scan_crooked(angle, margin).repeat(stretch, axis=1)
    found = page(Image(scan).with_metadata(resolution=Resolution(100 * stretch, 100)))
    assert found.metadata.resolution[:2] == pytest.approx((100 * stretch, 100))
    assert found.size == pytest.approx((WIDTH * stretch, HEIGHT), rel=0.01)
    assert_is_the_sheet(Image(found.pixels[:, ::stretch]))


def test_a_bilevel_scan_stays_bilevel_and_its_words_follow():
    scan = np.where(scan_crooked(3, 40)[..., 1] > 128, 255, 0).astype(np.uint8)
    words = Words([Word("middle", (280, 393), (300, 393), 7)])
    found = page(Image(scan).with_words(words))
    assert set(np.unique(found)) == {0, 255}
    (word,) = found.metadata.words
    assert np.mean([word.start, word.end], axis=0) == pytest.approx((WIDTH / 2, HEIGHT / 2), abs=3)


def decorate(kind):
    sheet = draw_sheet()
    if kind == "frame":
        cv2.rectangle(sheet, (25, 25), (475, 682), (0, 0, 0), 10)
    elif kind == "box":
        sheet[200:500, 40:460] = sheet[200:500, 40:460] * 0.7
    elif kind == "window":
        sheet[:200], sheet[500:] = sheet[:200] * 0.7, sheet[500:] * 0.7
        sheet[200:500, np.r_[:45, 455:500]] = 166
    elif kind == "picture":
        sheet[100:600, 50:450] = data.astronaut()[:500, :400]
    elif kind == "bleed":
        sheet[:300] = data.coffee()[:300, :500]
    elif kind == "banner":
        sheet[:100] = 0
        cv2.putText(sheet, "Annual report", (40, 60), 0, 1, (255, 255, 255), 2)
    elif kind == "slide":
        sheet = cv2.copyMakeBorder(sheet[:400], 150, 40, 200, 200, cv2.BORDER_CONSTANT)
        cv2.putText(sheet, "Results", (40, 90), 0, 2, (255, 255, 255), 5)
    elif kind == "blank":
        sheet[:] = 230
    return sheet


@pytest.mark.parametrize(
    "kind",
    [
        "text",
        "frame",
        "box",
        "window",
        "picture",
        "bleed",
        "banner",
        "slide",
        "blank",
    ],
)
def test_a_picture_that_is_all_page_passes_unchanged(kind, caplog):
    image = Image(decorate(kind))
    assert page(image) is image
    assert not caplog.text


@pytest.mark.parametrize("name", ["page", "text"])
def test_real_text_in_uneven_light_passes_unchanged(name):
    image = Image(getattr(data, name)())
    assert page(image) is image


@pytest.mark.parametrize(
    "name",
    ["astronaut", "coffee", "chelsea", "gravel", "brick", "camera", "moon", "rocket", "coins"],
)
def test_a_picture_without_a_sheet_is_left_and_named(cli, name):
    PIL.Image.fromarray(getattr(data, name)()).save("a.png", compress_level=0)
    told = cli("read a.png then page then write b.png").err
    assert "no sheet" in told and "a.png" in told
    assert np.array_equal(impro.read("b.png"), impro.read("a.png"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda photo: Image(photo * np.uint16(257)),
        lambda photo: Image(photo / np.float32(255), 1),
        lambda photo: Image(photo[..., 1].astype(np.int32) - 500),
        lambda photo: Image(cv2.cvtColor(photo, cv2.COLOR_RGB2RGBA)),
    ],
)
def test_every_sample_type_gives_the_same_sheet(convert):
    photo, _ = photograph(draw_sheet())
    found = page(convert(photo))
    assert found.dtype == convert(photo).dtype
    assert found.size == pytest.approx(page(photo).size, abs=1)
