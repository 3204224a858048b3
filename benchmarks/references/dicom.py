"""DICOM, against GDCM as SimpleITK has it, or DCMTK where that reads more of the standard."""

import re
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from references import Misread, NoReference, expect_close, expect_same, output_of

READER = "GDCM and DCMTK"
EXTENSIONS = ("dcm", "dicom")

sitk.ProcessObject.SetGlobalWarningDisplay(False)


def header_of(path):
    """The outermost elements as DCMTK prints them, by their keywords."""
    dump = output_of("dcmdump", "-q", "+E", "-M", "-Un", "+uc", path).decode("latin-1")
    lines = re.findall(r"^\(\w{4},\w{4}\) \w\w \[?(.*?)\]? +#.* (\w+)$", dump, re.MULTILINE)
    return {keyword: value for value, keyword in lines}


def by_gdcm(path):
    """Frames of rescaled values or RGB."""
    try:
        volume = sitk.ReadImage(str(path), imageIO="GDCMImageIO")
    except RuntimeError as error:
        raise NoReference(f"GDCM fails: {' '.join(str(error).split())[-80:]}") from error
    return sitk.GetArrayFromImage(volume).astype(float)


def by_dcmtk(path, bits, is_color):
    """Frames as they are displayed without a window, in so many bits."""
    with tempfile.TemporaryDirectory() as folder:
        is_jpeg_ls = "1.2.4.8" in header_of(path).get("TransferSyntaxUID", "")
        program = "dcml2pnm" if is_jpeg_ls else "dcmj2pnm"
        output_of(program, "-q", "-O", "+Fa", "+opn", bits, path, f"{folder}/a")
        files = sorted(Path(folder).iterdir(), key=lambda file: int(file.name.split(".")[1]))
        words = [file.read_text().split() for file in files]
    channels = (3,) if is_color else ()
    return np.array(
        [np.array(w[4:], float).reshape(int(w[2]), int(w[1]), *channels) for w in words]
    )


def expected_frames(path, header, first):
    bits, is_color = int(header["BitsStored"]), first.channels == 3
    if "ModalityLUTSequence" in header:  # which GDCM leaves out
        return by_dcmtk(path, 16, False)
    if "DoseGridScaling" in header:  # which neither applies
        return by_dcmtk(path, bits, False) * float(header["DoseGridScaling"])
    if bits == 1:  # of which GDCM makes 255
        return by_dcmtk(path, bits, False)
    if not is_color or first.dtype == np.uint8:
        return by_gdcm(path)
    try:  # GDCM cuts a palette to 8 bits, and mixes up the bytes of deep colour in RLE
        return by_dcmtk(path, 8 * first.dtype.itemsize, True)
    except NoReference:
        return by_gdcm(path)


def judge(path, images):
    try:
        header = header_of(path)
    except NoReference:  # GDCM is the more lenient
        expect_close(np.vstack(images), np.vstack(by_gdcm(path)))
        return
    if "BitsStored" not in header:
        raise NoReference("neither reads float pixel data")
    theirs = expected_frames(path, header, images[0])
    expect_same("frames", len(images), len(theirs))
    for image, expected in zip(images, theirs, strict=True):
        rounding = 2e-7 * np.abs(expected).max()  # rescaled values are 32-bit floats
        if "PixelPaddingValue" in header and image.channels == 1:
            expect_padding(image, expected, header)
            expected = np.where(image.gaps, np.nan, expected)
        expect_close(image.values, expected, mean=rounding, most=rounding)
    if "PixelSpacing" in header:
        stated = [float(mm) for mm in header["PixelSpacing"].split("\\")][::-1]
        resolution = images[0].metadata.resolution
        if all(stated) and not (resolution and np.allclose(np.divide(1, resolution[:2]), stated)):
            raise Misread(f"{resolution} is not pixels of {stated} mm")


def expect_padding(image, values, header):
    """The gaps are the samples in the declared range, and no others."""
    value = int(header["PixelPaddingValue"])
    ends = np.array([value, int(header.get("PixelPaddingRangeLimit", value))])
    if header["PixelRepresentation"] == "1":
        ends = ends.astype(np.int16)
    if header["PhotometricInterpretation"] == "MONOCHROME1":
        ends = 2 ** int(header["BitsStored"]) - 1 - ends
    ends = ends * float(header.get("RescaleSlope", 1)) + float(header.get("RescaleIntercept", 0))
    if not np.array_equal(image.gaps, (values >= ends.min()) & (values <= ends.max())):
        raise Misread("its padding is not no-data")
