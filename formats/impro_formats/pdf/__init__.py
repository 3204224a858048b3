"""PDF: examined by qpdf through pikepdf, drawn by PDFium, and written with Pillow's PDF writer."""

# The texts that a document's information has a name of its own for.
INFO_NAMES = {
    "Title": "Title",
    "Author": "Author",
    "Description": "Subject",
    "Keywords": "Keywords",
}
