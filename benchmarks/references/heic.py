"""HEIC, as FFmpeg reads it, with its own decoder of HEVC. See `avif` for the version it needs."""

from references import Misread, NoReference
from references.avif import compare, judge_by_either, pictures_in, primary_of

READER = "FFmpeg, or else heif-convert"
EXTENSIONS = ("heic", "heif", "hif")


def judge(path, images):
    judge_by_either(_judge_by_ffmpeg, path, images)


def _judge_by_ffmpeg(path, images):
    """The first frame is the primary picture, and each further one is another of the file's."""
    pictures, alphas = pictures_in(path)
    stills = [each for each in pictures if int(each.get("nb_frames", 1)) == 1]
    primary = primary_of(stills)
    compare(path, images[:1], primary, alphas)
    others = [each for each in stills if each is not primary]
    for number, image in enumerate(images[1:], 1):
        match = next((each for each in others if _is_same(path, image, each, alphas)), None)
        if match is None and b"\0\0iden" in path.read_bytes():
            raise NoReference("FFmpeg does not make all the derived pictures")
        if match is None:
            raise Misread(f"frame {number} is none of FFmpeg's pictures")
        others.remove(match)


def _is_same(path, image, picture, alphas):
    try:
        compare(path, [image], picture, alphas)
    except Misread:
        return False
    return True
