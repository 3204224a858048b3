"""The step that makes faces unrecognisable."""

import math
from collections import Counter, defaultdict
from typing import Any

from facepro import masking, networks
from facepro.alignment import ByLandmarks
from facepro.blurring import Disc, Mask, apply_mask
from facepro.detectors import hiding, yunet
from facepro.library import Library
from facepro.masking import Sighting
from facepro.naming import NamedFace, keep_nearest
from facepro.pictures import Photo, is_cut_out
from facepro.steps.arguments import TrainedFile, check_networks
from facepro.steps.detecting import describe_faceless
from impro import Array, Change, Frames, Image, ImproError, convert, kit, note, operator, with_rows

_SURE = 0.96  # of the threshold: better to blur a member than to show a stranger


def _check_networks(except_: TrainedFile | None) -> None:
    networks.require_detector()
    if except_:
        check_networks(except_)


@operator(
    check=_check_networks,
    fields=("blurred", "spared"),
    conceals=True,
    frame_reach=masking.FRAME_REACH,
)
def face_blur(
    image: Image, *, except_: TrainedFile | None = None, sequence: Frames | bool = True
) -> tuple[Image, dict[str, Any]]:
    """Make every face unrecognisable, and count them. It needs `face-models`.

    In a film, each blur is held for five frames before and after. Each picture in which no face
    was found is named. Look at the results before you publish them.

    Args:
        except_: Spare the named members of this library.
        sequence: Take each frame of a film as a picture of its own.

    Example: read street/ then face-blur --except team.faces then write public/
    Also: anonymize faces, hide faces, pixelate faces, censor, redact, privacy, anonymize people,
        hide people, hide identity
    """
    from facepro.captions import drop_captions  # which imports Pillow

    library = except_.library if except_ else None
    if library and not isinstance(library.aligner, ByLandmarks):
        note(f"{except_} will spare few people in photographs: train it with --method deep")
    if isinstance(sequence, Frames) and len(sequence) > 1:
        mask = sequence.once(_mask_frames, library).get(id(image))
        if mask is None:
            raise ImproError("the image must be one of the frames in `sequence`")
        image = _blur_frame(image, mask)
    else:
        image = convert.apply_palette(image)
        mask = masking.mask_still(_sight_faces(image, library))
        if mask.hidden:
            pixels = apply_mask(image.pixels, mask, image.maxval)
            image = image.with_pixels(pixels, copy=False, change=Change.MIXED)
    if not mask.hidden and not mask.spared:
        note(f"{describe_faceless(image)}, so nothing in it was blurred")
    # It counts as changed in any case, because a preview may show more than the picture does.
    metadata = drop_captions(image.metadata).after(Change.DETAIL)
    return image.with_metadata(metadata), {"blurred": mask.blurred, "spared": len(mask.spared)}


def _mask_frames(frames: Frames, library: Library | None) -> dict[int, Mask]:
    """Search each of a file's frames once, and give their masks by the images' ids."""
    masks: dict[int, Mask] = {}
    for run in _split_runs(frames):
        # They are decoded in order on this thread, and searched on all.
        found = kit.parallel_map(lambda each: _sight_faces(each, library), map(_load_copy, run))
        made = masking.mask_film(found) if _is_film(run) else map(masking.mask_still, found)
        masks.update(zip(map(id, run), made, strict=True))
    return masks


def _split_runs(frames: Frames) -> list[list[Image]]:
    """Split images into runs in time: one for each file, and each picture made of every frame."""
    runs, counts = defaultdict(list), Counter[tuple[str, int]]()
    for image in frames:
        file = image.origin.file
        counts[file, image.frame] += bool(file)  # frames made in Python have no numbers
        runs[file, counts[file, image.frame]].append(image)
    return list(runs.values())


def _is_film(frames: list[Image]) -> bool:
    """Whether frames follow each other in time. Those of HIPS do, though it records no timing."""
    return any(
        each.metadata.duration is not None or "t" in each.fields or each.origin.format == "hips"
        for each in frames
    )


def _load_copy(frame: Image) -> Image:
    """Load a frame's colours so that the frame, which waits with the others, does not keep them."""
    return convert.apply_palette(frame.strip(0, frame.height))


def _blur_frame(frame: Image, mask: Mask) -> Image:
    """Blur a frame only when its rows are needed, so that a film need not wait in memory."""
    if frame.metadata.palette is not None:
        frame = _load_copy(frame)

    def blur_rows(top: int, bottom: int) -> Array:
        return apply_mask(frame.rows(0, frame.height), mask, frame.maxval)[top:bottom]

    if not mask.hidden:
        return frame
    return with_rows(frame, frame.size, blur_rows, block=frame.height, change=Change.MIXED)


def _sight_faces(image: Image, library: Library | None) -> list[Sighting]:
    # The colours under clear pixels are in the file too.
    photo = Photo.from_any(Image(image.color, image.maxval) if image.has_alpha else image)
    found = hiding.find_faces_to_hide(photo.rgb)
    # Alpha may draw a face by itself, and a cut-out is a face even if none is clear in it.
    is_unclear = all(face.score < hiding.LIKELY_SCORE for face in found)
    if image.has_alpha or (is_cut_out(image) and is_unclear):
        found = hiding.drop_repeats([*found, *yunet.find_faces(Photo.from_any(image))])
    judged = [_judge_face(photo, face, library) for face in found]
    # Of two who pass for one member, as a sister may, only the nearer is spared.
    named = keep_nearest(named for _, named in judged)
    return [
        sighting._replace(is_member=face.person is not None)
        for (sighting, _), face in zip(judged, named, strict=True)
    ]


def _judge_face(
    photo: Photo, face: yunet.Detection, library: Library | None
) -> tuple[Sighting, NamedFace]:
    disc = Disc(face.centre, face.side, is_doubtful=face.score < yunet.CLEAR_SCORE)
    stranger = NamedFace(face.box, None, math.inf)
    if library is None or face.score < yunet.CANDIDATE_SCORE:
        return Sighting(disc), stranger
    # Recognition needs true landmarks. The look for them may stray to the face beside this one.
    upright = yunet.verify(photo.rgb, face)
    is_same = hiding.is_in_place_of(face.centre, face.side, upright.centre, upright.side)
    if upright.score < hiding.LIKELY_SCORE or not is_same:
        return Sighting(disc), stranger
    thumbnail = masking.make_thumbnail(photo.rgb, upright)
    return Sighting(disc, thumbnail=thumbnail), _name_if_sure(library, photo, upright)


def _name_if_sure(library: Library, photo: Photo, face: yunet.Detection) -> NamedFace:
    recognizer = library.recognizer
    if isinstance(recognizer.aligner, ByLandmarks):
        answer, _ = recognizer.identifier.identify(recognizer.aligner.cut(photo, face))
        is_sure = answer.distance <= _SURE * answer.threshold
    else:
        answer, is_sure = library.recognize(face.box.cut(photo.rgb)), True
    is_member = is_sure and answer.status == "known" and answer.person in library.people
    return NamedFace(face.box, answer.person if is_member else None, answer.distance)
