"""The gallery, runs that are cancelled, and the end of the command."""

import json
import signal
import subprocess
import threading
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from impro import Pipeline, UsageError
from impro_workbench.gallery import Gallery
from impro_workbench.jobs import Job
from impro_workbench.lines import Lines
from impro_workbench.runs import Runs
from impro_workbench.tabs import Tabs
from kit import IMPRO, load, plugin, save, tree


def test_a_folder_is_listed_again_only_if_a_run_may_leave_some_of_it_out(cli, monkeypatch):
    save("in/a.png")
    listings, files = [], Pipeline.files

    def counted(*args, **options):
        listings.append(args)
        return files(*args, **options)

    def left_out(path):
        return {
            file["name"]: file["isLeftOut"]
            for file in Gallery(Pipeline()).list_files([path])["files"]
        }

    monkeypatch.setattr(Pipeline, "files", counted)
    assert (left_out("in"), len(listings)) == ({"a.png": False}, 1)
    cli("read in/a.png then write in/b.pdf then write alone/c.pdf")
    assert left_out("in") == {"a.png": False, "b.pdf": True}
    assert left_out("in/*.pdf") == {"b.pdf": False}
    assert left_out("alone") == {"c.pdf": True}


# `hold` waits at every file but 0.png, and `count` leaves a trace of each one that reaches it.
STEPS = """
def hold(image: Image) -> Image:
    if image.origin.stem != "0":
        open(f"held-{image.origin.stem}", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.01)
    return image

def count(image: Image) -> Image:
    open(f"counted-{image.origin.stem}", "w").close()
    return image
"""


def cancelled_while_held(line, written=0):
    job, pause = Job(Pipeline.parse(line)), threading.Event()
    while job.is_running and not (Path("held-1").exists() and job.status()["written"] >= written):
        pause.wait(0.01)
    job.cancel()
    Path("go").touch()
    job.wait()
    status = job.status()
    assert (status["isCancelled"], status["error"], status["failures"]) == (True, "", [])


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_cancelled_run_begins_no_other_step_or_file(jobs):
    for number in range(1, 9):
        save(f"in/{number}.png")
    steps = plugin("steps.py", STEPS)
    cancelled_while_held(f"read in then hold then count then write out/ --jobs {jobs} {steps}")
    assert 1 <= len(list(Path().glob("held-*"))) <= jobs
    assert list(Path().glob("counted-*")) == tree("out") == []


def test_the_command_finishes_a_run_in_place_that_was_cancelled(cli):
    before = [save(f"in/{number}.png") for number in range(6)]
    line = f"read in then hold then invert then write in/ --overwrite {plugin('s.py', STEPS)}"
    cancelled_while_held(f"{line} --jobs 2", written=1)
    assert np.array_equal(load("in/0.png"), 255 - before[0])
    assert np.array_equal(load("in/1.png"), before[1])
    cli(f"{line} --skip-existing")
    assert all(np.array_equal(load(f"in/{n}.png"), 255 - old) for n, old in enumerate(before))
    assert len(tree("in")) == 6


def test_each_tab_runs_the_steps_that_it_tried():
    array, lines, tabs = save("a.png"), Lines(Pipeline()), Tabs({})
    runs, first, second = Runs(lines, tabs), tabs.open(None), tabs.open(None)
    cards = lines.parse_line("read a.png then invert then write first.png")["cards"]
    tried = runs.try_run(first, cards, [])
    cards[-1]["values"]["target"] = ["second.png"]
    runs.try_run(second, cards, [])
    started = runs.start_run(first, tried)
    for job in tabs.list_jobs():
        job.wait()
    assert np.array_equal(load("first.png"), 255 - array)
    assert (Path("second.png").exists(), runs.list_runs(second)["last"]) == (False, None)
    assert runs.describe_run(first, started, cards, [])["isOutdated"]


def test_a_run_is_refused_as_the_command_is():
    save("a.png")
    with pytest.raises(UsageError, match="before `tag`"):
        Job(Pipeline.parse("read a.png then tag artist=Ann then copy out/"))


def test_stopping_prints_the_steps_that_were_made():
    save("in/a.png")
    line = [*IMPRO, "workbench", "in", "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().split()[-1]

        def call(name, tab="", **body):
            asked = urllib.request.Request(f"{address}api/{name}", headers={"Tab": tab})
            with urllib.request.urlopen(asked, json.dumps(body).encode()) as answer:
                return json.load(answer)

        try:
            cards = call("parse_line", text="read in then gray then blur 2")["cards"]
            cards[-1]["values"]["sigma"] = ["-1"]  # a step that is not mended yet counts too
            call(
                "remember",
                call("start", previous=None)["tab"],
                state={"version": 1, "cards": cards, "options": []},
            )
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stdout.read().endswith("\nimpro read in then gray then blur -1\n")
