"""PDF: read by PDFium, and written with Pillow's PDF writer."""
