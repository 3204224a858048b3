"""Finding the sheet in a photo or a scan."""
