"""The step that measures the methods on a set of pictures."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from facepro import evaluation, naming, training
from facepro.contents import Settings
from facepro.maths.model import Method
from facepro.steps.arguments import Count, LabelOption, Rate
from impro import Image, OutputFile, Range, Size, operator


def _check_sizes(size: list[Size] | None) -> None:
    for each in size or ():
        Settings(size=each)


@operator(check=_check_sizes)
def face_evaluate(
    images: Iterable[Image],
    *,
    method: list[Method] | None = None,
    size: list[Size] | None = None,
    train_per_person: Count | None = None,
    splits: Count | None = None,
    strangers: Annotated[int, Range(0)] = 0,
    components: Count | None = None,
    false_accept: Rate = Settings.false_accept,
    seed: Annotated[int, Range(0)] = 0,
    label: LabelOption = None,
    report: OutputFile | None = None,
) -> Iterator[dict[str, Any]]:
    """Train on some of each person's pictures and test on the rest: a row per method and size.

    Args:
        method: May be repeated; without it, gabor.
        size: May be repeated; without it, 128x128.
        train_per_person: Default: half of each person's pictures.
        splits: Average over so many random splits. Default: the first pictures train.
        strangers: Keep so many people out, and report identified and false_accept too.
        components: How many eigenfaces. Default: enough for 95% of the variance.
        false_accept: The share of strangers that the calibrated threshold may accept.
        seed: Of the random splits.
        label: A regular expression whose first group finds the name in the relative path.
        report: Also write an HTML page with eigenfaces, curves and every mistake.

    Example: read people/ then face-evaluate --method eigen --method gabor --report report.html
    """
    methods, sizes = (
        dict.fromkeys(method or [Settings.method]),
        dict.fromkeys(size or [Settings.size]),
    )
    largest = Size(*map(max, zip(Settings.size, *sizes, strict=True)))
    _, gathered = training.gather(
        naming.labelled(images, None, label, one_folder_is_clear=False), largest
    )
    people = [picture.person for picture in gathered]
    drawn = evaluation.splits_of(people, train_per_person, splits, strangers, seed)
    described = {
        each: gathered if each == largest else training.at_size(gathered, each) for each in sizes
    }
    studies = [
        evaluation.study(pictures, Settings(name, each, components, false_accept), drawn)
        for name in methods
        for each, pictures in described.items()
    ]
    if report is not None:
        from facepro.report import render

        protocol = (
            f"{len(people)} pictures of {len(set(people))} people"
            f"{f', {strangers} of them strangers' * bool(strangers)}. "
            f"Training: {train_per_person or 'half'} of each member's pictures, "
            f"{f'drawn at random {splits} times (seed {seed})' if splits else 'the first ones'}."
        )
        Path(report).touch(0o600)  # it shows people's faces
        Path(report).write_text(render(studies, protocol), encoding="utf-8", errors="replace")
    return (study.row() for study in studies)
