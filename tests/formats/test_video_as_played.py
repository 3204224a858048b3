"""Films are read as players show them, and written so that they show the same."""

import json
import struct
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import PIL.ImageCms
import pytest

import impro
from kit import apart, load, photo, run, save

FFMPEG = "ffmpeg -v error"
GREEN = (30, 200, 30)
WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


def coded(rgb, matrix, bits=8, is_full=False):
    """Luma and chroma, by the equations of ITU-T H.273."""
    (red, green, blue), (kr, kb) = np.array(rgb) / 255, WEIGHTS[matrix]
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    chroma = np.array([(blue - luma) / (1 - kb), (red - luma) / (1 - kr)]) / 2
    if is_full:
        return np.round([luma * (2**bits - 1), *(chroma * (2**bits - 1) + 2 ** (bits - 1))])
    return np.round(np.array([219 * luma + 16, *(224 * chroma + 128)]) * 2 ** (bits - 8))


@pytest.fixture
def flat(program):
    """Make a film of one frame that has these three samples everywhere."""

    def make(samples, options, size=(64, 48), bits=8):
        counts = np.array([4, 1, 1]) * size[0] * size[1] // 4
        np.repeat(samples, counts).astype("<u2" if bits > 8 else "u1").tofile("raw")
        layout = "yuv420p10le" if bits > 8 else "yuv420p"
        program(f"{FFMPEG} -f rawvideo -s {size[0]}x{size[1]} -pix_fmt {layout} -i raw {options}")
        return options.split()[-1]

    return make


@pytest.fixture
def still(program):
    """Make a lossless film of a picture, with its header last, and return the picture."""
    pixels = save("a.png", photo())
    program(f"{FFMPEG} -i a.png -c:v png a.mov")
    return pixels


def probe(program, path):
    return json.loads(program(f"ffprobe -v error -show_streams -of json {path}"))["streams"][0]


def add_to_sample_entry(path, coding, kind, content):
    """Put a box into the video's description, in a file whose header comes last."""
    data = bytearray(Path(path).read_bytes())
    at = data.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", coding):
        at = data.index(name, at)
        data[at - 4 : at] = (int.from_bytes(data[at - 4 : at]) + 8 + len(content)).to_bytes(4)
    data[at + 82 : at + 82] = (8 + len(content)).to_bytes(4) + kind + content
    Path(path).write_bytes(data)


def set_matrix(path, a, b, c, d):
    data = bytearray(Path(path).read_bytes())
    numbers = [round(65536 * n) for n in (a, b, 0, c, d)]
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *numbers)
    Path(path).write_bytes(data)


@pytest.mark.parametrize(
    ("size", "matrix", "options"),
    [
        ((1280, 720), "bt709", "-qp 0 a.mp4"),
        ((1280, 544), "bt709", "-qp 0 a.mkv"),
        ((720, 576), "bt601", "-qp 0 a.mp4"),
        ((1280, 720), "bt601", "-qp 0 -colorspace smpte170m a.mp4"),
        ((1280, 720), "bt601", "-c:v libvpx -crf 4 -qmax 4 a.webm"),
        ((64, 48), "bt709", "-c:v libvpx -crf 4 -qmax 4 -colorspace bt709 a.webm"),
        ((64, 48), "bt709", "-c:v ffv1 -colorspace bt709 a.mkv"),
        ((64, 48), "bt2020", "-qp 0 -colorspace bt2020nc a.mp4"),
    ],
)
def test_the_matrix_is_the_stated_one_or_else_that_of_the_size(flat, size, matrix, options):
    image = impro.read(flat(coded(GREEN, matrix), options, size))
    assert np.abs(image.pixels[9, 9].astype(int) - GREEN).max() <= 2  # swscale rounds down


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("is_full", [False, True])
def test_ranges_and_depths(flat, bits, is_full):
    for n, color in enumerate([GREEN, (255, 255, 255)]):
        options = f"-qp 0 -bsf:v h264_metadata=video_full_range_flag={is_full:d} {n}.mp4"
        image = impro.read(flat(coded(color, "bt601", bits, is_full), options, bits=bits))
        slack = 2 if bits == 8 else 1  # swscale rounds down
        assert image.pixels[9, 9] / image.maxval * 255 == pytest.approx(color, abs=slack)
    assert image.pixels.min() == image.maxval


@pytest.mark.parametrize(("siting", "middle"), [("left", 16), ("center", 16.5)])
def test_deep_chroma_lies_where_it_is_sited(program, siting, middle):
    planes = np.full(32 * 32 * 3 // 2, 512, "<u2")
    planes[1024:1280].reshape(16, 16)[:, 8] = 720
    planes.tofile("raw")
    source = "-f rawvideo -s 32x32 -pix_fmt yuv420p10le -i raw"
    program(f"{FFMPEG} {source} -qp 0 -chroma_sample_location {siting} a.mp4")
    blue = impro.read("a.mp4").pixels[9, :, 2].astype(float)
    assert np.average(range(32), weights=blue - blue[0]) == pytest.approx(middle, abs=0.1)


def test_written_chroma_is_sited_as_it_is_tagged(cli, program):
    pixels = np.full((32, 32, 3), 100, np.uint8)
    pixels[:, 15:18, 2] = 250
    save("a.png", pixels)
    cli("read a.png then write a.mp4 --quality 100")
    planes = np.frombuffer(program(f"{FFMPEG} -i a.mp4 -f rawvideo -"), np.uint8)
    blue = planes[1024:1280].reshape(16, 16)[4] - 128.0
    assert probe(program, "a.mp4")["chroma_location"] == "left"
    assert 2 * np.average(range(16), weights=blue) == pytest.approx(16, abs=0.2)


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
@pytest.mark.parametrize(("transfer", "name"), [("smpte2084", "pq"), ("arib-std-b67", "hlg")])
def test_hdr_stays_hdr_in_ten_bits(cli, program, flat, suffix, transfer, name):
    samples = coded((150, 120, 90), "bt2020", 10)
    tags = f"-colorspace bt2020nc -color_primaries bt2020 -color_trc {transfer}"
    flat(samples, f"-qp 0 {tags} a.mov", bits=10)
    assert impro.read("a.mov").metadata.color_space.transfer == name
    cli(f"read a.mov then flip then write b.{suffix} --quality 100")
    told = probe(program, f"b.{suffix}")
    keys = "pix_fmt", "color_primaries", "color_transfer", "color_space", "color_range"
    assert [told[key] for key in keys] == ["yuv420p10le", "bt2020", transfer, "bt2020nc", "tv"]
    planes = np.frombuffer(program(f"{FFMPEG} -i b.{suffix} -f rawvideo -"), "<u2")
    assert planes[[0, 3100, -1]] == pytest.approx(samples, abs=2)


def test_only_a_deep_film_is_written_deep(cli, program, flat):
    flat(coded(GREEN, "bt709", 10), "-colorspace bt709 -color_trc bt709 a.mp4", bits=10)
    cli("read a.mp4 then flip then write a.mp4 --overwrite")
    told = probe(program, "a.mp4")
    assert (told["pix_fmt"], told["color_transfer"]) == ("yuv420p10le", "bt709")
    cli("read a.mp4 then write a.png")
    assert "8 bits" in cli("read a.png then write b.mp4").err
    assert probe(program, "b.mp4")["pix_fmt"] == "yuv420p"
    shown = program(f"{FFMPEG} -i b.mp4 -f rawvideo -pix_fmt rgb24 -")
    assert list(shown[:3]) == pytest.approx(GREEN, abs=3)


def test_a_colour_profile(still):
    profile = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()
    add_to_sample_entry("a.mov", b"png ", b"colr", b"prof" + profile)
    assert impro.read("a.mov").metadata.icc == profile


@pytest.mark.parametrize(("profile", "base", "status"), [(5, 0, 1), (8, 4, 0)])
def test_dolby_vision_needs_a_base_that_can_be_shown(cli, flat, profile, base, status):
    flat(coded(GREEN, "bt2020"), "a.mp4")
    record = bytes([1, 0, profile << 1, 0b1101, base << 4]).ljust(24, b"\0")
    add_to_sample_entry("a.mp4", b"avc1", b"dvcC", record)
    assert ("Dolby Vision profile 5" in cli("read a.mp4 then stats", status).err) == status


def test_a_matrix_that_is_not_linear_is_refused_by_name(cli, flat):
    flat(coded(GREEN, "bt2020"), "-colorspace ictcp a.mp4")
    assert "ICtCp" in cli("read a.mp4 then stats", 1).err


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize("across", [1, -1])
@pytest.mark.parametrize("down", [1, -1])
def test_the_whole_display_matrix(still, is_swapped, across, down):
    a, b, c, d = (0, down, across, 0) if is_swapped else (across, 0, 0, down)
    set_matrix("a.mov", a, b, c, d)
    y, x = np.indices(still.shape[:2])
    new_x, new_y = a * x + c * y, b * x + d * y
    shown = impro.read("a.mov").pixels
    assert np.array_equal(shown[new_y - new_y.min(), new_x - new_x.min()], still)


@pytest.mark.parametrize("matrix", [(0.866, 0.5, -0.5, 0.866), (1, 0, 0.3, 1)])
def test_any_other_display_matrix_is_refused(cli, still, matrix):
    set_matrix("a.mov", *matrix)
    assert "display matrix" in cli("read a.mov then stats", 1).err


def test_the_clean_aperture_is_cut_out_before_the_turn(cli, still):
    add_to_sample_entry("a.mov", b"png ", b"clap", struct.pack(">8i", 40, 1, 60, 2, -2, 1, 3, 1))
    set_matrix("a.mov", 0, 1, -1, 0)
    assert "edges that a crop hides" in cli("read a.mov then write b.png").err
    assert np.array_equal(load("b.png"), np.rot90(still[12:42, 10:50], -1))


def test_matroskas_crop(program, still):
    program(f"{FFMPEG} -i a.png -c:v ffv1 -aspect 2 -write_crc32 0 a.mkv")
    data = Path("a.mkv").read_bytes()
    at = data.index(b"\x54\xb0")  # the display's width, height and unit make room for the crop
    assert data[at + 8 : at + 10] == b"\x54\xb2"
    crop = b"\x54\xcc\x81\x0a\x54\xbb\x81\x04\x54\xdd\x81\x06"
    Path("a.mkv").write_bytes(data[:at] + crop + data[at + 12 :])
    assert np.array_equal(impro.read("a.mkv").pixels[..., :3], still[4:, 10:-6])


def test_a_film_that_changes_its_shape_is_not_stretched(program):
    for name, size in [("a", "64x32"), ("b", "32x16"), ("c", "16x16")]:
        program(f"{FFMPEG} -f lavfi -i color=white:{size}:d=0.08 -bf 0 {name}.h264")
    program(f"{FFMPEG} -i concat:a.h264|b.h264|c.h264 -c copy a.mp4")
    frames = [image.pixels[9, :, 1] > 128 for image in impro.read_all("a.mp4")]
    assert [row.sum() for row in frames] == [64, 64, 64, 64, 32, 32]


def test_a_film_that_changes_its_colour_space_is_refused(cli, program):
    for name, transfer in [("a", "bt709"), ("b", "smpte2084")]:
        program(f"{FFMPEG} -f lavfi -i color=s=32x32:d=0.08 -color_trc {transfer} {name}.h264")
    program(f"{FFMPEG} -i concat:a.h264|b.h264 -c copy a.avi")
    assert "changes its colour space" in cli("read a.avi then stats", 1).err


@pytest.mark.parametrize(
    ("channels", "options", "most"),
    [
        (4, "-c:v prores_ks -profile:v 4 -pix_fmt yuva444p10le a.mov", 0.01),
        (4, "-c:v qtrle a.mov", 0),
        (1, "-c:v ffv1 a.mkv", 0),
        (1, "-c:v rawvideo -pix_fmt pal8 a.avi", 0.08),
    ],
)
def test_alpha_grey_and_palettes(program, channels, options, most):
    pixels = save("a.png", photo(channels=channels))
    program(f"{FFMPEG} -i a.png {options}")
    image = impro.read(options.split()[-1])
    expected = np.dstack([pixels] * 3) if "pal8" in options else pixels
    assert apart(image, expected) <= most


def test_alpha_in_hevc_is_never_dropped(cli, program):
    program(f"{FFMPEG} -f lavfi -i color=s=64x64:d=0.2 -c:v libx265 -x265-params log-level=0 a.mov")
    data = Path("a.mov").read_bytes()
    at = data.rindex(b"x265 (build")  # its own note makes room for Apple's message on alpha
    message = bytes.fromhex("4e01a50410007f9080")
    Path("a.mov").write_bytes(data[:at] + message + data[at + len(message) :])
    assert "HEVC with alpha" in cli("read a.mov then stats", 1).err


def test_premultiplied_alpha_is_divided_out():
    from impro_formats.video.colors import Converter

    tags = {"color_primaries": 1, "color_trc": 1, "colorspace": 6, "color_range": 1}
    message = bytes.fromhex("4e01a50410007f9080")
    coding = SimpleNamespace(name="hevc", pix_fmt="yuva420p", extradata=message, **tags)
    frame = av.VideoFrame.from_ndarray(np.full((8, 8, 4), (50, 50, 50, 128), "u1"), "rgba")
    samples = Converter(coding).to_samples(frame.reformat(format="yuva420p"), 4, False)
    assert samples[4, 4].tolist() == pytest.approx((100, 100, 100, 128), abs=2)


def field_coded(levels):
    """H.264 of 16x32 with a picture for each field, as camcorders write it, in plain samples."""

    def unit(header, bits, samples=b""):
        bits = bits.replace(" ", "") + ("" if samples else "1")
        data = int(bits + "0" * (-len(bits) % 8), 2).to_bytes((len(bits) + 7) // 8)
        return b"\0\0\0\1" + bytes([header]) + data + (samples and samples + b"\x80")

    units = [
        unit(0x67, "01001101 00000000 00011110 1 1 011 010 0 1 1 0 0 1 0 0"),
        unit(0x68, "1 1 0 0 1 1 1 0 00 1 1 1 0 0 0"),
    ]
    for n, level in enumerate(levels):
        samples = bytes([level] * 256 + [128] * 128)
        top = unit(0x65, "1 011 1 0000 1 0 1 00 1 000011010", samples)
        units.append(unit(0x61, f"1 011 1 {n:04b} 1 0 0 1 000011010", samples) if n else top)
        units.append(unit(0x61, f"1 011 1 {n:04b} 1 1 0 1 000011010", samples))
    return b"".join(units)


def test_two_fields_in_packets_of_their_own_are_one_frame(program):
    Path("a.h264").write_bytes(field_coded(range(16, 236, 20)))
    program(f"{FFMPEG} -i a.h264 -c copy a.mp4")
    assert probe(program, "a.mp4")["nb_frames"] == "22"
    levels = [image.pixels.mean() for image in impro.read_all("a.mp4")]
    assert levels == pytest.approx(np.arange(0, 220, 20) * 255 / 219, abs=1)


def test_an_edit_list_of_several_pieces(program):
    source = "-f lavfi -i color=s=32x32:r=10:d=3,geq=16+7*N:128:128"
    program(f"{FFMPEG} {source} -g 8 -bf 0 -output_ts_offset 1 a.mp4")  # which makes two entries
    data = bytearray(Path("a.mp4").read_bytes())
    struct.pack_into(">6I", data, data.rindex(b"elst") + 12, 500, 20480, 65536, 700, 3072, 65536)
    Path("a.mp4").write_bytes(data)
    expected = np.array([*range(20, 25), *range(3, 10)]) * 7 * 255 / 219
    assert [i.pixels.mean() for i in impro.read_all("a.mp4")] == pytest.approx(expected, abs=2)
    alone = [impro.read("a.mp4", frame=n).pixels.mean() for n in range(12)]
    assert alone == pytest.approx(expected, abs=2)


def test_start_codes_within_a_length(program):
    """So Samsung's phones store slow motion."""
    program(f"{FFMPEG} -f lavfi -i testsrc2=32x32:10:1 -x264-params aud=1 a.mp4")
    data = bytearray(Path("a.mp4").read_bytes())
    with av.open("a.mp4") as container:
        for packet in list(container.demux())[1:-1]:
            data[packet.pos : packet.pos + 4] = (packet.size - 4).to_bytes(4)
            data[packet.pos + 6 : packet.pos + 10] = b"\0\0\0\1"
    Path("b.mp4").write_bytes(data)
    assert np.array_equal(list(impro.read_all("b.mp4")), list(impro.read_all("a.mp4")))


def test_the_track_that_is_marked_to_be_played_is_read(program):
    sources = "-f lavfi -i color=s=32x32:d=0.1 -f lavfi -i color=s=16x16:d=0.1 -map 0 -map 1"
    program(f"{FFMPEG} {sources} -disposition:0 0 -disposition:1 default a.mp4")
    assert impro.read("a.mp4", frame=0).size == (16, 16)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("-x264-params open-gop=1:keyint=6:b-adapt=0 a.mp4", "-ss 1.05 -i a.mp4 -c copy b.mp4"),
        ("-x264-params open-gop=1:keyint=6:b-adapt=0 a.mp4", "-i a.mp4 -ss 0.3 -c copy b.mkv"),
        ("-g 8 a.mkv", "-i a.mkv -ss 0.3 -copyinkf -c copy b.mkv"),
        ("-x264-params intra-refresh=1:keyint=8 a.mkv", "-i a.mkv -c copy b.mp4"),
        ("-g 8 -x264-params b-adapt=0 a.h264", "-i a.h264 -c copy -use_editlist 0 b.mp4"),
        ("-c:v libxvid -bf 2 -g 8 a.avi", "-i a.avi -c copy b.avi"),
        ("-c:v libxvid -bf 2 -g 8 a.avi", "-i a.avi -c copy b.mp4"),
        ("-c:v mpeg2video -bf 2 -g 6 -flags +ildct a.mkv", "-i a.mkv -c copy b.mov"),
        ("-c:v mpeg4 -g 6 -vf select=n-4*floor(n/4) -fps_mode vfr a.mkv", "-i a.mkv -c copy b.avi"),
    ],
)
def test_each_frame_comes_once_and_is_the_same_after_a_jump(program, first, second):
    program(f"{FFMPEG} -f lavfi -i color=s=32x32:r=10:d=3,geq=16+7*N:128:128 {first}")
    program(f"{FFMPEG} {second}")
    path = second.split()[-1]
    shown = program(f"{FFMPEG} -i {path} -fps_mode passthrough -f rawvideo -pix_fmt gray -")[::1024]
    levels = [int(image.pixels[0, 0, 1]) for image in impro.read_all(path)]
    assert levels == pytest.approx(list(shown), abs=2)
    for index in range(1, len(levels), 3):
        (result,) = run(f"read {path} then frames {index}")
        assert result.image.pixels[0, 0, 1] == levels[index]


def test_frames_that_vp8_never_shows_are_not_counted(program):
    line = f"{FFMPEG} -f lavfi -i testsrc2=64x48:25:2 -c:v libvpx -auto-alt-ref 1 -lag-in-frames 16"
    program(f"{line} -pass 1 -f null -"), program(f"{line} -pass 2 a.webm")
    assert program("ffprobe -v error -show_packets a.webm").count(b"[PACKET]") > 50
    assert len(list(impro.read_all("a.webm"))) == 50
