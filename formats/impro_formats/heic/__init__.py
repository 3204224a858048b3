"""HEIC. Its container is in `support.heif`."""

from dataclasses import replace

from impro_formats.support import entries

_DESCRIPTION = "HEIC, as phones save it"
_START = rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)"
_FALLBACKS = ("jpeg", *entries.LOSSLESS)
_CODEC = entries.make_read_only("heic", "heic heif hif", _DESCRIPTION, _START, _FALLBACKS)
CODECS = [replace(_CODEC, check=lambda file: None)]  # opening has searched it for cuts and holes
