"""TIFF, through tifffile: pages, stacks and strips."""

SOFTWARE = "IMPRO"
# Make, model, date, artist and copyright, then the pointers to the EXIF and GPS directories.
EXIF_TEXT_TAGS, EXIF_DIRECTORIES = (271, 272, 306, 315, 33432), (34665, 34853)
