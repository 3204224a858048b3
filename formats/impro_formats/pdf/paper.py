"""How large a page is, and how large its picture is on it."""

from collections.abc import Sequence

from impro import Image, Paper, kit, note
from impro_formats.pdf.inventory import PAGE_MARGINS
from impro_formats.support.hints import Exposure, PdfPage

_A4, _LETTER, _LEGAL = map(Paper.parse, ("a4", "letter", "legal"))
# By how much a picture's proportions may differ from a paper's, for it to be a picture of that.
_LIKENESS = {_A4: 0.045, _LETTER: 0.025}


def choose(image: Image) -> tuple[Paper, Paper]:
    """The size of an image's page, and that of the picture in the middle of it."""
    metadata = image.metadata
    picture = Paper.covered_by(image.size, metadata.resolution)
    if paper := metadata.paper or _find_own_paper(image):
        return paper.turned_like(picture), picture
    if _is_true_size(image, picture):
        return picture, picture
    note("written as pdf: it states no true size, and got a likely one; `--paper` sets another")
    shape = max(picture) / min(picture)
    alike = (p for p, most in _LIKENESS.items() if abs(shape * p.width / p.height - 1) < most)
    paper = next(alike, None)
    picture = Paper.covered_by(image.size, (paper or _A4).fit(image.size, metadata.resolution))
    return paper.turned_like(picture) if paper else picture, picture


def list_carried(images: Sequence[Image], **_: object) -> list[str]:
    """Margins come out as they were, if they were even and no picture has changed its size."""
    with_margins = (image for image in images if PAGE_MARGINS in image.metadata.blocks)
    are_kept = (i.metadata.hint(PdfPage).is_centred and _find_own_paper(i) for i in with_margins)
    return [PAGE_MARGINS.name] if all(are_kept) and not images[0].metadata.paper else []


def _find_own_paper(image: Image) -> Paper | None:
    """The page on which a scan lay with margins, unless the scan has been cut or padded since."""
    hint, picture = (
        image.metadata.hint(PdfPage),
        Paper.covered_by(image.size, image.metadata.resolution),
    )
    if not (hint.paper and hint.picture and picture.is_like(hint.picture, 0.002)):
        return None
    paper = hint.paper.turned_like(picture)
    return (
        paper if all(own < 1.002 * side for own, side in zip(picture, paper, strict=True)) else None
    )


def _is_true_size(image: Image, picture: Paper) -> bool:
    """False for a picture that only a missing resolution, or a placeholder, makes so large."""
    if min(picture) < 1.01 * _LEGAL.width and max(picture) < 1.01 * _LEGAL.height:
        return True
    return kit.states_paper_size(image, is_photo=image.metadata.hint(Exposure).is_by_camera)
