from dataclasses import dataclass

from impro import Image, convert, hookimpl


@dataclass
class Exposure:
    burnt: float


def exposure(image: Image) -> Exposure:
    """Report the share of samples that are pure white."""
    return Exposure((image.values == convert.white(image)).mean())


@hookimpl
def impro_operators():
    return [exposure]
