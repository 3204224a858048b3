"""A preview has the samples and rows of a run, whatever was previewed before."""

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings

from impro import Frames, Image, ImproError, Pipeline, operator, write
from impro_workbench.drafts import with_steps
from impro_workbench.previews import Previews, Stale
from impro_workbench.tiles import TILE, Picture
from impro_workbench.views import Choice, make_view
from kit import chains, noise, photo, save


def previewed(previews, line, frame=0):
    """Step by step, as a user builds it."""
    pipeline = Pipeline.parse(line)
    origin = pipeline.files(pipeline.steps[0].words[1])[0]
    for count in range(1, len(pipeline.steps) + 1):
        some = with_steps(pipeline, pipeline.steps[:count])
        shown, _ = make_view(previews, some, Choice(origin, frame, 0), previews.take_turn())
    return shown


def check(line, frame=0, previews=None):
    previews, results = previews or Previews(), list(Pipeline.parse(line).run())
    if any(result.error for result in results):
        with pytest.raises(ImproError):
            previewed(previews, line, frame)
        return
    image = next((r.image for r in results if r.image.frame == frame), results[0].image)
    seen = previews.pictures[previewed(previews, line, frame)["after"]["id"]].image
    assert np.array_equal(seen.pixels, image.pixels, equal_nan=True)


@settings(max_examples=60)
@given(chain=chains())
def test_any_chain(chain):
    save("a.jpg", photo(90, 120))
    check(f"read a.jpg then keep raw then {chain}")


def test_a_jpeg_is_decoded_smaller_just_as_in_a_run():
    save("a.jpg", photo(600, 800))
    previews = Previews()
    for before in ("", "set a=1 then", "flip then"):
        for size in (500, 200, 190, 95, 40):
            check(f"read a.jpg then {before} resize {size}x then invert", previews=previews)


@pytest.mark.parametrize(
    "steps", ["blur 1", "normalize --sequence", "align first", "max", "add m/{dir}/{stem}.tif"]
)
def test_frames_folders_and_second_images(steps):
    for folder, seed in (("in", 0), ("m", 1)):
        save(f"{folder}/deep/a.tif")
        tifffile.imwrite(f"{folder}/deep/a.tif", noise(5, 30, 40, top=99, seed=seed))
    check(f"read in then {steps}", frame=2)


@pytest.mark.parametrize(
    ("file", "frame", "needed"),
    [("a.gif", 0, [0, 1, 2]), ("a.gif", 5, [3, 4, 5, 6, 7]), ("a.tif", 5, [5])],
)
def test_a_step_with_a_frame_reach_gets_only_those_frames_of_a_film(file, frame, needed):
    seen = []

    @operator(frame_reach=2)
    def look_around(image: Image, *, sequence: Frames | bool = True) -> Image:
        seen[:] = [each.frame for each in sequence]
        return image

    write([Image(noise(30, 40, seed=n)).with_metadata(duration=40) for n in range(9)], file)
    previews, pipeline = Previews(), Pipeline.parse(f"read {file}").then(look_around)
    make_view(previews, pipeline, Choice(pipeline.files(file)[0], frame, 0), previews.take_turn())
    assert seen == needed


def test_a_file_that_has_changed_is_read_again():
    previews = Previews()
    for seed in range(2):
        save("a.png", photo(seed=seed)), save("b.png", photo(seed=seed + 5))
        check("read a.png then add b.png", previews=previews)


def test_work_is_dropped_once_a_newer_preview_is_asked_for():
    save("a.png")
    previews, pipeline = Previews(), Pipeline.parse("read a.png then invert")
    older, _ = previews.take_turn(), previews.take_turn()
    with pytest.raises(Stale):
        make_view(previews, pipeline, Choice(pipeline.files("a.png")[0], 0, 0), older)


@pytest.mark.parametrize("level", [0, 2])
def test_tiles_make_up_the_picture(level):
    array = noise(1100, 4700)
    expected, picture = (
        cv2.resize(array, None, fx=0.5**level, fy=0.5**level, interpolation=cv2.INTER_AREA),
        Picture(Image(array)),
    )
    for y, x in np.ndindex(*(-(-side // TILE) for side in expected.shape)):
        tile = cv2.imdecode(np.frombuffer(picture.draw_tile(level, x, y, None, None), np.uint8), 0)
        assert cv2.absdiff(tile, expected[y * TILE :, x * TILE :][:TILE, :TILE]).max() <= level


@pytest.mark.parametrize("names", [None, ("DAPI", "GFP")])
def test_two_bands_are_shown_in_the_colours_of_composite(names):
    image = Image(noise(30, 40, 2), layout="bands").with_metadata(channel_names=names)
    tile = Picture(image).draw_tile(0, 0, 0, None, None)
    shown = cv2.imdecode(np.frombuffer(tile, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    assert np.array_equal(shown, Pipeline.parse("composite")(image).pixels)
    assert np.array_equal(shown[..., 1], image.pixels[..., 1])
