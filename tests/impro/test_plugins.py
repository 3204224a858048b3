import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from impro import Image, ImproError, operator
from impro.testing import check_operator
from kit import IMPRO, ROOT, load, plugin, save, tree

BRIGHTEN = ROOT / "examples" / "brighten.py"


def install(name, source, group="operators"):
    """Lay a distribution out as pip would, in the folder `site`."""
    info = Path("site", f"{name}-1.0.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[impro.{group}]\n{name} = {name}\n")
    Path("site", f"{name}.py").write_text(source)


def run(line):
    environment = os.environ | {"PYTHONPATH": "site"}
    return subprocess.run([*IMPRO, *line.split()], env=environment, capture_output=True, text=True)


def test_a_plugin_works_from_a_file_and_from_an_entry_point(cli):
    array = save("in/a.png")
    expected = np.clip(np.rint(array * 1.2 + 10), 0, 255)
    cli(f"--plugin {BRIGHTEN} read in/ then brighten 1.2 --offset 10 then write one/")
    install("bright", BRIGHTEN.read_text())
    assert run("read in/ then brighten 1.2 --offset 10 then write two/").returncode == 0
    assert np.array_equal(load("one/a.png"), expected)
    assert np.array_equal(load("two/a.png"), expected)


def test_other_packages_are_not_even_imported_for_bundled_steps():
    save("a.pgm")
    install("slow", "open('imported', 'w')")
    install("slow_codec", "open('imported', 'w')", "codecs")
    install("broken", "raise RuntimeError('boom')")
    for line in ("read a.pgm then equalize then write b.pgm --overwrite", "--help"):
        assert (run(line).stderr, Path("imported").exists()) == ("", False)


def test_faults_and_clashes_are_the_plugins_own():
    save("a.pgm")
    source = BRIGHTEN.read_text()
    install("one", source), install("two", source), install("quits", "raise SystemExit(3)")
    install("thief", source.replace("brighten", "invert"))
    install("vague", source.replace("brighten", "vague").replace(" -> Image", ""))
    install("fine", source.replace("brighten", "fine"))
    listing = " ".join(run("plugins").stdout.split())
    for fault in (
        "SystemExit: 3",
        "'invert' is taken by the plugin tone",
        "return type is missing",
    ):
        assert fault in listing
    clash = run("read a.pgm then brighten then info")
    assert clash.returncode == 2
    assert "one (one) and two (two)" in clash.stderr
    assert "plugin vague" in run("read a.pgm then vague then info").stderr
    assert run("read a.pgm then fine 1 then invert then write b.pgm").stderr == ""
    assert np.array_equal(load("b.pgm"), ~load("a.pgm"))


@pytest.mark.parametrize(
    ("source", "status", "said"),
    [
        ("def step(i: Image) -> Image: return 1 / 0", 1, "plugin p failed: ZeroDivisionError"),
        ("def step(i: Image) -> Image: return i.pixels", 1, "returned ndarray, not an Image"),
        ("def step(i: Image) -> dict: raise SystemExit", 1, "plugin p failed"),
        ("def step(i: Iterable[Image]) -> Image: raise KeyError(1)", 1, "plugin p failed"),
        ("def step(i: Image) -> Image: raise ImproError('too dark')", 1, "a.pgm: step: too dark"),
        ("def step(i: Image, x) -> Image: ...", 2, "'x' has no type"),
        ("def step(i: Image, x: set = 1) -> Image: ...", 2, "parse(text)"),
        ("def step(i: Image, *, jobs: int = 1) -> Image: ...", 2, "--jobs belongs to IMPRO"),
        ("def step(:", 2, "plugin p (p.py) failed to load: SyntaxError"),
    ],
)
def test_a_faulty_plugin_file(cli, source, status, said):
    save("a.pgm")
    line = f"read a.pgm then step then write out/ {plugin('p.py', source)}"
    assert said in cli(line, status).err
    assert "Traceback" in cli(f"{line} --debug", status).err
    assert not Path("out").exists()


def test_parameter_types(cli):
    save("in/a.pgm"), save("in/b.pgm")
    source = """
import enum, pathlib
class Mode(enum.Enum):
    FAST = "fast"
class Once:
    calls = 0
    @classmethod
    def parse(cls, text):
        Once.calls += 1
        return cls()
def probe(image: Image, once: Once, n=2, *rest: float, mode: Mode | None = None, safe: bool = True,
          tag: list[int] | None = None, at: pathlib.Path | None = None) -> dict:
    return {"got": [Once.calls, n, rest, mode.name, safe, tag, at.name]}
"""
    line = "read in then probe x 3 -.5 1e3 --mode=fast --no-safe --tag 1 --tag -2 --at a/b --json"
    rows = cli(f"{line} {plugin('p.py', source)}").rows
    assert rows[1]["got"] == [1, 3, [-0.5, 1000], "FAST", False, [1, -2], "b"]


def test_new_plugin_works_with_no_edit(cli):
    cli("new-plugin soft-glow")
    (
        cli("new-plugin soft-glow", status=2),
        cli("new-plugin blur", status=2),
        cli("new-plugin ../x", status=2),
    )
    project = tomllib.loads(Path("soft-glow/pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["impro.operators"].values()
    install(module, Path("soft-glow", module, "__init__.py").read_text())
    save("in/a.png")
    assert run("read in then soft-glow then write out/").returncode == 0
    assert tree("out") == ["a.png"]
    shutil.rmtree("site")
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="soft-glow", check=True)


def forgets(image: Image) -> Image:
    return Image(image.pixels, image.maxval)


def scribbles(image: Image) -> Image:
    image.pixels[0, 0] = 0
    return image


def assumes_bytes(image: Image) -> Image:
    return image.with_pixels(255 - image.pixels)


def divides(image: Image) -> Image:
    with np.errstate(all="ignore"):
        return image.with_values(image.values / np.ptp(image.values))


@operator(reach=0)
def overreaches(image: Image) -> Image:
    return image.with_pixels(np.roll(image.pixels, 1, axis=0))


def spreads(image: Image) -> Image:
    with np.errstate(all="ignore"):
        return image.with_values(image.values + 0 * image.values.sum())


def bleeds(image: Image) -> Image:
    return image.with_values(np.roll(image.values, -1, axis=1))


def counts_in_16_bits(image: Image) -> Image:
    assert max(image.size) < 65536
    return image


def refuses(image: Image) -> Image:
    raise ImproError("no")


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (forgets, "lost the source"),
        (scribbles, "read-only"),
        (assumes_bytes, "maxval 11"),
        (divides, "flat"),
        (overreaches, "declared reach"),
        (spreads, "spoils"),
        (bleeds, "under transparent"),
        (counts_in_16_bits, "very tall"),
        (refuses, "refuses every image"),
    ],
)
def test_check_operator_finds(function, said):
    with pytest.raises(AssertionError, match=said):
        check_operator(function)


def test_an_installed_codec_can_take_over_a_newer_format():
    Path("a.heic").write_bytes(b"\0\0\0\x18ftypheic")
    codec = "Codec('heic', ('heic',), '', lambda head: b'heic' in head, lambda *_: [Image([[7]])])"
    install("heic", f"from impro import *\nimpro_codecs = hookimpl(lambda: [{codec}])", "codecs")
    assert '"max": 7' in run("read a.heic then stats --json").stdout


def test_a_new_codec_works_as_it_is(cli):
    cli("new-plugin dots --codec")
    (source,) = Path("dots").glob("*/__init__.py")
    array = save("a.png")
    cli(f"--plugin {source} read a.png then write a.dots")
    cli(f"--plugin {source} read a.dots then write b.npy")
    assert np.array_equal(np.load("b.npy"), array)


@pytest.mark.parametrize(
    ("words", "step"),
    [
        ("segment", "watershed"),
        ("watermark", "text"),
        ("watermark", "overlay"),
        ("analyze particles", "regions"),
        ("fx", "formula"),
        ("modulate", "saturation"),
    ],
)
def test_the_words_of_other_programs_find_steps(cli, words, step):
    assert step in cli(f"ops {words}").out.split()
