"""OpenEXR against OpenImageIO, in the display window and with alpha multiplied in."""

import numpy as np
import OpenImageIO as oiio

from references import NoReference, expect_close, expect_same

READER = "OpenImageIO"
EXTENSIONS = ("exr",)
_FROM_XYZ = ((3.241, -1.5374, -0.4986), (-0.9692, 1.876, 0.0416), (0.0556, -0.204, 1.057))

oiio.attribute("openexr:core", 0)  # its other reader knows no luma and chroma


@np.errstate(invalid="ignore")
def judge(path, images):
    expect_same("parts", len(images), oiio.ImageBuf(str(path)).nsubimages)
    for part, image in enumerate(images):
        buffer = oiio.ImageBuf(str(path), part, 0)
        if not buffer.read(part, 0, force=True):
            raise NoReference(buffer.geterror())
        spec = buffer.spec()
        is_cube = "Cube" in spec.get_string_attribute("textureformat")  # its "full" is one face
        theirs = buffer.get_pixels(oiio.FLOAT, buffer.roi if is_cube else buffer.roi_full)
        ours = np.atleast_3d(image.pixels).copy()
        if image.has_alpha:
            ours[..., :-1] *= ours[..., -1:]
        if names := image.metadata.channel_names:
            theirs = theirs[..., [spec.channelnames.index(name) for name in names]]
        is_xyz = (spec.getattribute("chromaticities") or ())[:6] == (1, 0, 0, 1, 0, 0)
        theirs = theirs @ np.transpose(_FROM_XYZ) if is_xyz else theirs
        if is_xyz or b"RY\0" in path.read_bytes()[:999]:  # chroma is interpolated by other filters
            expect_close(ours / (1 + abs(ours)), theirs / (1 + abs(theirs)), mean=0.004)
        else:  # dividing by alpha and multiplying again rounds twice
            expect_close(np.arcsinh(ours), np.arcsinh(theirs), mean=1e-6, most=1e-5)
