"""FACEPRO: from pictures of people to a recogniser that knows a stranger."""

from facepro.contents import Settings
from facepro.detection import Box, find_faces
from facepro.library import Library
from facepro.recognition import Recognition

__all__ = ["Box", "Library", "Recognition", "Settings", "find_faces"]
