"""FITS, as measured values. Its first row is the lowest, so pictures are turned over both ways."""

import warnings

warnings.filterwarnings("ignore", module="astropy")  # what matters is checked in `damage`
