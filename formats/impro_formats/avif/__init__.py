"""AVIF, by the libavif in imagecodecs and in Pillow."""
