"""The mathematics. It takes and returns arrays, and knows nothing of files or steps."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
