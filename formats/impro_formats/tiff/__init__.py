"""TIFF, through tifffile: pages, stacks and strips."""

SOFTWARE = "IMPRO"
