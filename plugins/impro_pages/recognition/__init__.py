"""Reading text with Tesseract."""
