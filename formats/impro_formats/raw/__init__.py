"""Camera raw files and DNG, by LibRaw."""

from dataclasses import replace

from impro_formats.support import entries

_RAW = "3fr arw cr2 cr3 crw dng erf iiq kdc mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw x3f"
_RAW_AS_TIFF = rb"(?!.{128}DICM)(?:" + entries.TIFF_START + b")"
_OTHER_RAW = rb"....ftypcrx |FUJIFILMCCD|II(?:RO|RS|U\x00)|\x00MRM|FOVb"
_START = _RAW_AS_TIFF + b"|" + _OTHER_RAW
_CODEC = entries.make_read_only("raw", _RAW, "camera raw files and DNG", _START, ["tiff"])
_CHECK = entries.import_later("raw.reading", "check")
CODECS = [entries.with_extra("raw", "rawpy", replace(_CODEC, is_twin=True, check=_CHECK))]
