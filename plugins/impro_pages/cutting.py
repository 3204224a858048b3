"""The step that cuts a sheet out of a photo or a scan."""

from impro import Array, Image, kit, note, operator
from impro_pages.sheets.camera import Lens, read_lens
from impro_pages.sheets.search import Sheet, find_sheet
from impro_pages.sheets.squaring import cut_from_photo, cut_from_scan, is_rectangle


@operator(fields=())
def page(image: Image) -> Image:
    """Find the sheet in a photo or a scan, and cut it out square-on.

    A photographed sheet gets its true proportions. A scan loses its black borders and keeps its
    resolution. A side moves out past any lettering on the sheet, even if that keeps some desk.
    A picture that is all page passes unchanged, and so does one in which no sheet is found, with
    a note.

    Also: document, scanner, perspective, keystone, rectify, borders, autocrop, receipt

    Example: rotate 8 then page
    """
    lens = read_lens(kit.require_real(image))
    picture = kit.alike_for_the_eye([image])[0].pixels
    sheet = find_sheet(picture, is_photo=lens is not None)
    if sheet and not sheet.is_seen.any():
        return image
    if (result := _cut_out(image, picture, sheet, lens) if sheet else None) is None:
        note("page: no sheet was found, so the picture is left as it is")
        return image
    return result


def _cut_out(image: Image, picture: Array, sheet: Sheet, lens: Lens | None) -> Image | None:
    if not kit.states_paper_size(image, is_photo=lens is not None) and kit.pixel_aspect(image) == 1:
        image = image.with_metadata(resolution=None)
    if is_rectangle(sheet, image):
        return cut_from_scan(image, picture, sheet)
    return cut_from_photo(image.with_metadata(resolution=None), picture, sheet, lens or Lens())
