"""The Faces tab: a view of a face library, by FACEPRO's own steps."""

from impro_workbench.faces.tab import Faces

__all__ = ["Faces"]
