"""Cropping by proportion, by place and by detail."""

import numpy as np
import PIL.Image
import pytest
import skimage.data

import impro
from impro import Image, ImproError, Point, Size, UsageError
from impro.tags import regions
from impro_ops.geometry import crop, resize
from kit import load, noise, run, save, strips_of

ARRAY = noise(60, 90)
PLACES = {
    "top-left": (0, 0), "top": (25, 0), "top-right": (50, 0),
    "left": (0, 15), "center": (25, 15), "right": (50, 15),
    "bottom-left": (0, 30), "bottom": (25, 30), "bottom-right": (50, 30),
}  # fmt: skip


def find_corner(image, size):
    """Where a crop by detail lies in the image."""
    image = image if isinstance(image, Image) else Image(image)
    move = crop(image, size, at="detail").metadata.moves[-1]
    return round(move.x0 * image.width), round(move.y0 * image.height)


def square_at(left, top=70, side=60, shape=(200, 500)):
    mask = np.zeros(shape, bool)
    mask[top : top + side, left : left + side] = True
    return mask


def paint(mask, subject=(200, 30, 30), ground=(240, 240, 240)):
    return np.where(mask[..., None], subject, ground).astype(np.uint8)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("1:1", (60, 60)),
        ("16:9", (90, 51)),
        ("2:3", (40, 60)),
        ("3:2", (90, 60)),
        ("1.91:1", (90, 47)),
        ("1000:1", (90, 1)),
        ("50%", (45, 30)),
        ("100%", (90, 60)),
        ("0.1%", (1, 1)),
        ((7, 5), (7, 5)),
        (Size(7, 5), (7, 5)),
    ],
)
def test_sizes_are_cut_from_the_middle(size, expected):
    width, height = expected
    left, top = (90 - width) // 2, (60 - height) // 2
    assert np.array_equal(crop(ARRAY, size), ARRAY[top : top + height, left : left + width])


@pytest.mark.parametrize("size", ["0:1", "1:0", "16:", "-1:2", "0%", "101%", "50", "1:2:3", "5x"])
def test_a_wrong_size_is_refused_with_the_right_forms(size):
    with pytest.raises(UsageError, match=r"640x480.*16:9.*100%"):
        crop(ARRAY, size)


@pytest.mark.parametrize("place", PLACES)
def test_named_places(place):
    left, top = PLACES[place]
    assert np.array_equal(crop(ARRAY, "40x30", at=place), ARRAY[top : top + 30, left : left + 40])


@pytest.mark.parametrize("at", ["50,10", (50, 10), Point(50, 10)])
def test_a_proportion_from_a_corner_is_the_largest_that_fits_there(at):
    assert np.array_equal(crop(ARRAY, "1:1", at=at), ARRAY[10:50, 50:])


@pytest.mark.parametrize(("size", "at"), [("1:1", "90,0"), ("1:1", "-1,0"), ("50%", "50,0")])
def test_a_corner_that_leaves_no_room_fails(size, at):
    with pytest.raises(ImproError, match=f"{size} at {at} does not lie within 90x60"):
        crop(ARRAY, size, at=at)


def test_fields_give_the_size_and_the_place():
    save("a.png", ARRAY)
    line = "read a.png then set w=8 x=3 y=4 p=right then crop "
    assert np.array_equal(run(line + "{w}x{w} --at {x},{y}")[0].image, ARRAY[4:12, 3:11])
    assert np.array_equal(run(line + "{w}:{w} --at {p}")[0].image, ARRAY[:, 30:])


@pytest.mark.parametrize(("at", "left"), [("left", 0), ("top", 7), ("bottom-right", 15)])
def test_cover_keeps_the_named_part(at, left):
    expected = resize(ARRAY, "45x30").pixels[:, left : left + 30]
    assert np.array_equal(resize(ARRAY, "30x30", fit="cover", at=at), expected)


@pytest.mark.parametrize(("at", "level"), [("top", 10), ("bottom", 30), ("detail", 250)])
def test_a_sliver_is_enlarged_at_its_place(at, level):
    sliver = np.repeat(np.uint8([10] * 30 + [250] + [30] * 9), 20)[:, None].repeat(8, axis=1)
    covered = resize(sliver, "100x100", fit="cover", at=at)
    assert covered.size == (100, 100) and level in covered.pixels


@pytest.mark.parametrize("fit", ["", "--fit inside", "--fit pad"])
def test_a_place_needs_cover(cli, fit):
    save("a.png")
    assert "--fit cover" in cli(f"read a.png then resize 9x9 {fit} --at top then stats", 2).err


@pytest.mark.parametrize("left", [5, 130, 330, 435])
@pytest.mark.parametrize("turned", [False, True])
def test_a_product_on_a_plain_ground_comes_to_the_middle(left, turned):
    picture = paint(square_at(left).T if turned else square_at(left))
    assert find_corner(picture, "1:1")[turned] == pytest.approx(np.clip(left - 70, 0, 300), abs=6)


def test_a_product_that_just_fits_is_whole():
    mask = square_at(40, 280, 170, (500, 200))
    mask[:, 160:] = False
    assert (crop(paint(mask), "1:1", at="detail").pixels[..., 1] == 30).sum() == mask.sum()


def test_a_small_window_moves_both_ways():
    assert find_corner(paint(square_at(380, 20, 40)), "80x80") == pytest.approx((360, 0), abs=6)


@pytest.mark.parametrize("ground", ["gravel", "grass", "brick"])
@pytest.mark.parametrize("left", [20, 380])
def test_a_cat_counts_for_more_than_a_busy_ground(ground, left):
    picture = np.dstack([getattr(skimage.data, ground)()[:200]] * 3)
    picture[50:150, left : left + 110] = skimage.data.chelsea()[::3, 60:390:3]
    assert left - 90 <= find_corner(picture, "1:1")[0] <= left


def test_the_only_detail_may_fill_one_end():
    picture = np.full((200, 512), 128, np.uint8)
    picture[:, 340:] = skimage.data.gravel()[:200, 340:]
    assert find_corner(picture, "1:1")[0] > 280


@pytest.mark.parametrize(("name", "head"), [("astronaut", (30, 175)), ("camera", (65, 200))])
def test_a_head_is_kept(name, head):
    _, top = find_corner(getattr(skimage.data, name)(), "512x220")
    assert head[1] - 220 <= top <= head[0]


@pytest.mark.parametrize("channels", [slice(None), 1])
def test_a_face_counts_for_more_than_a_bright_thing(channels):
    picture = paint(square_at(60), subject=(255, 255, 0), ground=(120, 120, 120))
    picture[30:170, 370:480] = skimage.data.astronaut()[50:190, 170:280]
    assert find_corner(picture[..., channels], "1:1")[0] >= 280


def with_gaps(mask, gap, dtype):
    samples = np.where(mask, 900, 500).astype(dtype)
    samples[40:160, 30:150] = gap
    return samples


KINDS = {
    "grey": lambda mask: np.where(mask, 20, 200).astype(np.uint8),
    "faint": lambda mask: np.where(mask, 120, 128).astype(np.uint8),
    "bilevel": lambda mask: mask,
    "dim 16 bits": lambda mask: np.where(mask, 300, 100).astype(np.uint16),
    "signed": lambda mask: np.where(mask, -5, -900).astype(np.int16),
    "tiny floats": lambda mask: mask * 1e-9,
    "complex": lambda mask: mask * np.complex64(1j),
    "NaN": lambda mask: with_gaps(mask, np.nan, np.float32),
    "infinity": lambda mask: with_gaps(mask, np.inf, np.float32),
    "no-data": lambda mask: np.ma.masked_equal(with_gaps(mask, -9999, np.int16), -9999),
    "bands": lambda mask: Image(np.dstack([mask * np.uint16(4000)] * 6), layout="bands"),
    "white on clear": lambda mask: paint(mask, (255, 255, 255, 255), (255, 255, 255, 0)),
    "hidden colours": lambda mask: np.dstack([paint(mask[:, ::-1]), mask * np.uint8(255)]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_detail_is_found_in_any_kind_of_samples(kind):
    assert find_corner(KINDS[kind](square_at(360)), "1:1")[0] == pytest.approx(290, abs=8)


@pytest.mark.parametrize(
    "picture",
    [
        np.full((200, 500, 3), 77, np.uint8),
        np.zeros((200, 500, 4), np.uint8),
        np.full((200, 500), np.nan),
        noise(200, 500, top=3) + np.uint8(100),
    ],
)
def test_a_picture_with_nothing_to_see_is_cut_in_the_middle(picture):
    assert find_corner(picture, "100x100") == (200, 50)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 3), (3000, 1), (2, 50000)])
def test_detail_in_tiny_and_thin_pictures(shape):
    assert crop(noise(*shape), "1:1", at="detail").size == (min(shape),) * 2
    assert resize(noise(*shape), "5x5", fit="cover", at="detail").size == (5, 5)


@pytest.mark.parametrize("step", ["crop 1:1", "resize 100x100 --fit cover"])
def test_the_frames_of_an_animation_share_a_window(cli, step):
    ramp = np.linspace(0, 100, 500).astype(np.uint8)
    frames = [np.where(square_at(left), np.uint8(255), ramp) for left in (300, 330, 360, 390)]
    impro.write([Image(frame).with_metadata(duration=40) for frame in frames], "detail.gif")

    def count_windows(options):
        results = run(f"read detail.gif then {step} --at detail {options}")
        assert all(result.image.pixels.max() > 250 for result in results)
        return len({result.image.rows(0, 1).tobytes() for result in results})

    assert count_windows("") == 1 and count_windows("--no-sequence") > 1
    line = f"read detail.gif then {step} --at {{stem}} then stats"
    assert "cannot come from a field" in cli(line, 1).err


def test_pages_have_their_own_windows():
    impro.write([Image(paint(square_at(left))) for left in (20, 420)], "a.tif")
    for page in run("read a.tif then crop 1:1 --at detail"):
        assert (page.image.pixels[..., 1] == 30).sum() == 60 * 60


@pytest.mark.parametrize("step", ["crop 1:1", "crop 9x9 --at {x},{y}", "resize 9x9 --fit cover"])
def test_other_places_do_not_wait_for_all_the_frames(step):
    assert not impro.Pipeline.parse(step).steps[0].needs_other_frames


def test_a_jpeg_is_still_decoded_smaller():
    save("a.jpg", paint(square_at(1650, 300, 240, (800, 2000))), quality=92)
    step = "resize 100x100 --fit cover --at detail"
    (reduced,), (full,) = run(f"read a.jpg then {step}"), run(f"read a.jpg then keep x then {step}")
    assert not np.array_equal(reduced.image, full.image)
    assert (reduced.image.pixels[..., 1] < 135).sum() == pytest.approx(30 * 30, rel=0.05)


@pytest.mark.parametrize("step", ["crop 1:1", "resize 150x150 --fit cover"])
def test_the_window_does_not_depend_on_the_strips(cli, step):
    PIL.Image.fromarray(skimage.data.coffee()).save("a.ppm")
    cli(f"read a.ppm then invert then {step} --at detail then write whole.png")
    with strips_of(5000):
        cli(f"read a.ppm then invert then {step} --at detail then write strips.png")
    assert np.array_equal(load("whole.png"), load("strips.png"))


def test_a_tagged_region_follows():
    area = regions.Area(330 / 500, 0.5, 60 / 500, 0.3)
    tagged = regions.add(Image(paint(square_at(300))), [regions.Region(area, "Box")])
    for result in (
        crop(tagged, "1:1", at="detail"),
        resize(tagged, "80x80", fit="cover", at="detail"),
    ):
        assert regions.read(result)[0].area == pytest.approx((0.5, 0.5, 0.3, 0.3), abs=0.03)
