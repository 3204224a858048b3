# Written by docs/make_stub.py from the steps' signatures.

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any, Literal

from impro import Array, Frames, Image
from impro_ops.measure.comparing import Comparison
from impro_ops.measure.scoring import Score
from impro_ops.measure.statistics import Statistics
from impro_ops.photos.focus import Sharpness
from impro_ops.straightening.aligning import Shift
from impro_ops.straightening.skew import Skew

def add(image: Image | Array, other: float | Image | Array | str | PathLike[str]) -> Image:
    """Add an image or a number."""

def align(image: Image | Array, reference: Literal['first'] | Image | Array | str | PathLike[str], *, color: float | str | None = ..., frames: Sequence[Image | Array] | bool = ...) -> tuple[Image, Shift]:
    """Remove a shift, to a fraction of a pixel. The fields dx and dy give it, right and down."""

def bandpass(image: Image | Array, low: float, high: float, *, order: int = ...) -> Image:
    """Keep a band of frequencies, as plain floats around 0."""

def bandreject(image: Image | Array, low: float, high: float, *, order: int = ...) -> Image:
    """Remove a band of frequencies, such as a periodic pattern."""

def bilateral(image: Image | Array, sigma: float = ..., *, contrast: float | str = ...) -> Image:
    """Smooth within regions but not across their edges."""

def blank(size: tuple[int, int] | str = ..., *, color: float | str | None = ...) -> Image:
    """Make a picture of one colour."""

def blur(image: Image | Array, sigma: float) -> Image:
    """Smooth with a Gaussian."""

def calibrate(image: Image | Array, size: str, *, spacing: str | None = ...) -> Image:
    """Say how large a pixel is, for `regions --units`, `scale-bar` and the files written."""

def canny(image: Image | Array, sigma: float = ..., *, low: float = ..., high: float = ...) -> Image:
    """Trace edges one pixel wide, as a mask."""

def channel(image: Image | Array, which: Literal['red', 'green', 'blue', 'alpha'] | int | str) -> Image:
    """Keep one channel, as grey."""

def checkers(size: tuple[int, int] | str = ..., *, cell: int = ...) -> Image:
    """Make a chequerboard whose top left square is black."""

def clahe(image: Image | Array, *, limit: float = ..., grid: int = ...) -> Image:
    """Equalise tile by tile, with limited contrast. Colour keeps its hues."""

def close(image: Image | Array, size: int = ..., *, shape: Literal['square', 'disk', 'cross'] = ...) -> Image:
    """Dilate, then erode: fill dark details smaller than the shape."""

def colormap(image: Image | Array, name: str | None = ...) -> Image:
    """Show grey as colours. Plain numbers, such as labels, are spread over their own range."""

def compare(image: Image | Array, other: Image | Array | str | PathLike[str]) -> Comparison:
    """Report PSNR in decibels, SSIM, and the differences in sample units."""

def composite(image: Image | Array, *, colors: str | None = ..., sequence: Sequence[Image | Array] | bool | None = ...) -> Image:
    """Add up the channels, each in a colour, to a picture for the eye. Dim ones are stretched."""

def convolve(image: Image | Array, kernel: Sequence[Sequence[float]] | Array | str, *, normalize: bool = ...) -> Image:
    """Convolve with a kernel. Results outside the range clip, unless `depth plain` comes first."""

def crop(image: Image | Array, size: tuple[int, int] | str, *, at: Literal['top-left', 'top', 'top-right', 'left', 'center', 'right', 'bottom-left', 'bottom', 'bottom-right', 'detail'] | tuple[int, int] | str | None = ..., sequence: Sequence[Image | Array] | bool = ...) -> Image:
    """Cut out a rectangle."""

def dct(image: Image | Array) -> Image:
    """Take the orthonormal cosine transform (type II) of each channel, as plain floats."""

def denoise(image: Image | Array, strength: float | str = ...) -> Image:
    """Remove noise by averaging patches that look alike (non-local means)."""

def depth(image: Image | Array, bits: Literal[8, 16, 'float', 'plain']) -> Image:
    """Change the sample type, scaling so that white stays white."""

def deskew(image: Image | Array, *, max_angle: float = ..., color: float | str | None = ...) -> tuple[Image, Skew]:
    """Straighten a page by its lines of text. The field skew is how far it was turned clockwise."""

def difference(image: Image | Array, other: float | Image | Array | str | PathLike[str]) -> Image:
    """Take the absolute difference from an image or a number."""

def dilate(image: Image | Array, size: int, *, shape: Literal['square', 'disk', 'cross'] = ...) -> Image:
    """Take the brightest sample under a shape, so that bright objects grow."""

def distance(image: Image | Array) -> Image:
    """Give each pixel of a mask its distance to the background, as plain floats."""

def dither(image: Image | Array) -> Image:
    """Reduce each channel to black and white, by Floyd-Steinberg error diffusion."""

def divide(image: Image | Array, other: float | Image | Array | str | PathLike[str]) -> Image:
    """Divide by a number or by an image, as in flat-field correction."""

def dog(image: Image | Array, narrow: float = ..., wide: float | None = ...) -> Image:
    """Take the difference of two Gaussian blurs, as plain floats."""

def duplicates(images: Iterable[Image | Array], *, similar: bool = ..., by: str | Sequence[str] | None = ...) -> Iterator[Image]:
    """Give the copies of a picture one group, in any size or format. It deletes nothing."""

def equalize(image: Image | Array) -> Image:
    """Flatten the histogram. Colour keeps its hues."""

def erode(image: Image | Array, size: int, *, shape: Literal['square', 'disk', 'cross'] = ...) -> Image:
    """Take the darkest sample under a shape, so that bright objects shrink."""

def expand(image: Image | Array, distance: float, *, _3d: bool | None = ...) -> Image:
    """Grow labels without their invading each other: the background goes to the nearest object."""

def fft(image: Image | Array) -> Image:
    """Take the Fourier transform of each channel, with frequency 0 at the top left."""

def fill_holes(image: Image | Array, *, max_area: int | None = ...) -> Image:
    """Fill the parts of a mask's background that do not reach the border."""

def filter_objects(image: Image | Array, *, min_area: int = ..., max_area: int | None = ..., min_circularity: float = ..., border: bool = ..., _3d: bool | None = ...) -> Image:
    """Keep only some objects of a mask or of labels, with the values that they have."""

def flatten(image: Image | Array, color: float | str = ...) -> Image:
    """Remove alpha, by laying the picture on a background."""

def flip(image: Image | Array, direction: Literal['horizontal', 'vertical'] = ...) -> Image:
    """Mirror the picture."""

def formula(image: Image | Array, expression: str) -> Image:
    """Compute each sample. The type stays: put `depth plain` first for numbers of any size."""

def frames(image: Image | Array, which: int | str = ..., *, every: int = ...) -> Iterator[Image]:
    """Pass on only some frames of each file."""

def gabor(size: tuple[int, int] | str = ..., *, period: float = ..., angle: float = ..., phase: float = ..., sigma: float | None = ..., contrast: float = ..., depth: Literal[8, 16, 'float'] = ...) -> Image:
    """Make a Gabor patch: a `grating` that fades from the centre to middle grey."""

def gamma(image: Image | Array, value: float) -> Image:
    """Raise each fraction of white to the power 1 / VALUE."""

def gradient(size: tuple[int, int] | str = ..., *, direction: Literal['horizontal', 'vertical', 'radial'] = ...) -> Image:
    """Make a ramp from black to white: rightward, downward or outward."""

def grating(size: tuple[int, int] | str = ..., *, period: float = ..., angle: float = ..., phase: float = ..., contrast: float = ..., depth: Literal[8, 16, 'float'] = ...) -> Image:
    """Make a sine wave around middle grey."""

def gray(image: Image | Array) -> Image:
    """Turn colour to grey (0.299 R + 0.587 G + 0.114 B). Alpha stays."""

def highpass(image: Image | Array, cutoff: float, *, order: int = ...) -> Image:
    """Keep the high frequencies, as plain floats around 0."""

def histogram(image: Image | Array, *, bins: int = ..., plot: str | PathLike[str] | None = ..., overwrite: bool = ...) -> Iterator[dict[str, Any]]:
    """Count the samples: one row per bin, with its lowest value, and per channel if several."""

def idct(image: Image | Array) -> Image:
    """Undo `dct`, back to the type, range and alpha from before it."""

def ifft(image: Image | Array) -> Image:
    """Undo `fft`, back to the type, range and alpha from before it."""

def invert(image: Image | Array) -> Image:
    """Make the negative. Plain integers are mirrored within their type, plain floats negated."""

def label(image: Image | Array, *, connectivity: Literal[4, 8] = ..., _3d: bool | None = ...) -> Image:
    """Number a mask's objects from 1 in reading order, as int32. The background is 0."""

def laplace(image: Image | Array) -> Image:
    """Take the second derivative (four neighbours less four times the pixel), as plain floats."""

def levels(image: Image | Array, black: float | str, white: float | str, *, gamma: float = ...) -> Image:
    """Stretch a chosen range from black to white. Plain numbers become floats from 0 to 1."""

def log(image: Image | Array) -> Image:
    """Lift the shadows: log(1 + 255 x) / log(256) of each fraction x of white."""

def lowpass(image: Image | Array, cutoff: float, *, order: int = ...) -> Image:
    """Keep the low frequencies (Butterworth)."""

def mask(image: Image | Array, other: Image | Array | str | PathLike[str], *, transparent: bool = ...) -> Image:
    """Keep the picture where a mask is white, and fade it to black where that is dark."""

def match(image: Image | Array, pattern: str) -> Image:
    """Take fields from the file's name, as in "*_{well}_s{site}_w{stain:1}*.tif"."""

def match_histogram(image: Image | Array, reference: Image | Array | str | PathLike[str]) -> Image:
    """Give each channel the histogram of another image's."""

def max(images: Iterable[Image | Array], *, by: str | Sequence[str] | None = ...) -> Image:
    """Take the brightest sample at each place, as in a maximum projection."""

def mean(images: Iterable[Image | Array], *, by: str | Sequence[str] | None = ...) -> Image:
    """Average the images, as floats on the first one's scale."""

def median(image: Image | Array, size: int) -> Image:
    """Replace each sample by the median of a square, which removes specks and keeps edges."""

def merge(images: Iterable[Image | Array], *, names: str | None = ..., by: str | Sequence[str] | None = ...) -> Image:
    """Make the images the channels of one: three give RGB, and other counts or named ones bands."""

def min(images: Iterable[Image | Array], *, by: str | Sequence[str] | None = ...) -> Image:
    """Take the darkest sample at each place."""

def montage(images: Iterable[Image | Array], *, columns: int | None = ..., cell: tuple[int, int] | str | None = ..., caption: str | None = ..., by: str | Sequence[str] | None = ...) -> Image:
    """Lay the images out as a contact sheet. Data that would look black is stretched, all alike."""

def multiply(image: Image | Array, other: float | Image | Array | str | PathLike[str]) -> Image:
    """Multiply by a number, or by another image's fractions of white."""

def noise(image: Image | Array, sigma: float | str = ..., *, impulses: float = ..., seed: int = ...) -> Image:
    """Add Gaussian noise. It follows from the seed, the frame and the picture itself."""

def normalize(image: Image | Array, *, clip: float = ..., sequence: Sequence[Image | Array] | bool | None = ...) -> Image:
    """Stretch the samples from black to white. Plain numbers become floats from 0 to 1."""

def open(image: Image | Array, size: int = ..., *, shape: Literal['square', 'disk', 'cross'] = ...) -> Image:
    """Erode, then dilate: remove bright details smaller than the shape."""

def outline(image: Image | Array, objects: Image | Array | str | PathLike[str], *, color: float | str = ..., width: int = ...) -> Image:
    """Draw the edges of objects on the picture, as it is shown to the eye."""

def overlay(image: Image | Array, other: Image | Array | str | PathLike[str], *, at: Literal['top-left', 'top', 'top-right', 'left', 'center', 'right', 'bottom-left', 'bottom', 'bottom-right'] | tuple[int, int] | str | None = ..., margin: float | str = ..., size: float | str | None = ..., opacity: float = ...) -> Image:
    """Lay another image on top, through its alpha."""

def pad(image: Image | Array, margin: int | tuple[int, int] | str, *, color: float | str | None = ..., reflect: bool = ...) -> Image:
    """Add a border."""

def peaks(image: Image | Array, *, min_distance: int = ..., threshold: float | str | None = ..., parent: Image | Array | str | PathLike[str] | None = ...) -> Iterator[dict[str, Any]]:
    """Give one row per local maximum, the highest first. Blur a noisy picture before."""

def pyramid(image: Image | Array, *, levels: int | None = ..., laplacian: bool = ...) -> Iterator[Image]:
    """Give the picture, and then ever again at half its size, with the field level from 0."""

def regions(image: Image | Array, *, intensity: Image | Array | str | PathLike[str] | Sequence[Image | Array | str | PathLike[str]] | None = ..., min_area: int = ..., shape: bool = ..., units: bool = ..., labels: bool = ..., summary: bool = ..., parent: Image | Array | str | PathLike[str] | None = ..., count: Image | Array | str | PathLike[str] | None = ..., _3d: bool | None = ...) -> Iterator[dict[str, Any]]:
    """Give one row per object of a mask or of labels: area, centre x and y, and box, in pixels."""

def resize(image: Image | Array, size: tuple[int, int] | str, *, fit: Literal['stretch', 'inside', 'cover', 'pad'] = ..., at: Literal['top-left', 'top', 'top-right', 'left', 'center', 'right', 'bottom-left', 'bottom', 'bottom-right', 'detail'] | None = ..., filter: Literal['auto', 'nearest', 'area', 'linear', 'cubic', 'lanczos'] = ..., enlarge: bool = ..., color: float | str | None = ..., sequence: Sequence[Image | Array] | bool = ...) -> Image:
    """Change the size, with anti-aliasing."""

def rgb(image: Image | Array) -> Image:
    """Give grey three equal channels, take three bands as RGB, or take the colours of a render."""

def rotate(image: Image | Array, degrees: float, *, keep_size: bool = ..., filter: Literal['nearest', 'linear', 'cubic', 'lanczos'] = ..., color: float | str | None = ...) -> Image:
    """Turn clockwise, on a canvas that grows to fit. Right angles are exact."""

def saturation(image: Image | Array, factor: float) -> Image:
    """Make the colours stronger or paler, at the same brightness."""

def scale_bar(image: Image | Array, length: str | float | None = ..., *, at: Literal['top-left', 'top', 'top-right', 'left', 'center', 'right', 'bottom-left', 'bottom', 'bottom-right'] | tuple[int, int] | str = ..., margin: float | str = ..., color: float | str = ...) -> Image:
    """Draw a bar of a known length, with that length above it. Dim data needs `composite` first."""

def score(image: Image | Array, truth: Image | Array | str | PathLike[str], *, _3d: bool | None = ...) -> Score:
    """Report how well a mask or labels agree with the truth: f1, precision and recall."""

def sharpen(image: Image | Array, sigma: float = ..., *, amount: float = ...) -> Image:
    """Strengthen detail with an unsharp mask."""

def sharpness(image: Image | Array) -> Sharpness:
    """Report the focus: the variance of the Laplacian, with white as 255. More is sharper."""

def shift(image: Image | Array, offset: tuple[int, int] | str, *, wrap: bool = ..., color: float | str | None = ...) -> Image:
    """Move the picture by whole pixels within its canvas."""

def show(images: Iterable[Image | Array], *, width: int | None = ..., by: str | Sequence[str] | None = ...) -> Iterator[Image]:
    """Draw each picture in the terminal, which must know 24-bit colour, and pass it on."""

def sobel(image: Image | Array) -> Image:
    """Measure the strength of edges, scaled so that the steepest stays within the range."""

def spectrum(image: Image | Array) -> Image:
    """Show the logarithm of the Fourier magnitudes from 0 to 1, with frequency 0 in the middle."""

def split(image: Image | Array) -> Iterator[Image]:
    """Give each channel as a grey image, with its name or number as the field channel."""

def srgb(image: Image | Array) -> Image:
    """Convert to sRGB from an ICC profile, linear light or HDR, and drop the profile."""

def stack(images: Iterable[Image | Array], *, by: str | Sequence[str] | None = ...) -> Frames:
    """Make the images the frames of one sequence, to be written as one file."""

def standardize(image: Image | Array) -> Image:
    """Scale to a mean of 0 and a standard deviation of 1, as plain floats."""

def stats(image: Image | Array) -> Statistics:
    """Report the least, greatest and mean colour sample, and their standard deviation."""

def strip(image: Image | Array, *, location: bool = ..., extras: bool = ..., all_: bool = ...) -> Image:
    """Drop metadata, or only the kind that an option names. The picture looks as it did."""

def subtract(image: Image | Array, other: float | Image | Array | str | PathLike[str]) -> Image:
    """Subtract an image or a number."""

def sum(images: Iterable[Image | Array], *, by: str | Sequence[str] | None = ...) -> Image:
    """Add the images up, as plain floats on the first one's scale."""

def summarize(images: Iterable[Image | Array], *field: str | float, by: str | Sequence[str] | None = ..., rows: str | PathLike[str] | None = ..., overwrite: bool = ...) -> Iterator[dict[str, Any]]:
    """Give one row for each group of rows, such as a well's cells, with their count."""

def tag(image: Image | Array, *fact: str | float) -> Image:
    """Set what `tags` reports, in place of what the file said. No value removes it."""

def tags(image: Image | Array) -> dict[str, Any]:
    """Report taken, camera, copyright, artist, description, title, keywords, rating and any texts."""

def text(image: Image | Array, words: str, *, at: Literal['top-left', 'top', 'top-right', 'left', 'center', 'right', 'bottom-left', 'bottom', 'bottom-right'] | tuple[int, int] | str = ..., margin: float | str = ..., size: float | str = ..., color: float | str = ..., opacity: float = ..., font: str | PathLike[str] | None = ..., edge: bool = ...) -> Image:
    """Write on the picture. Text that is too long for it is made smaller."""

def thin(image: Image | Array) -> Image:
    """Thin a mask's objects to lines one pixel wide."""

def threshold(image: Image | Array, level: Literal['otsu', 'li', 'triangle', 'yen', 'adaptive', 'sauvola'] | float | str, *, window: int = ..., offset: float | str | None = ..., k: float = ..., _3d: bool | None = ...) -> Image:
    """Make a mask: brightness above the level becomes white, the rest black."""

def tiles(image: Image | Array, size: tuple[int, int] | str, *, overlap: int = ...) -> Iterator[Image]:
    """Cut into tiles, row by row, each with its corner as the fields x and y."""

def tophat(image: Image | Array, size: int = ..., *, shape: Literal['square', 'disk', 'cross'] = ..., dark: bool = ...) -> Image:
    """Keep the bright details smaller than the shape, and so remove an uneven background."""

def transpose(image: Image | Array) -> Image:
    """Swap rows and columns."""

def trim(image: Image | Array, *, tolerance: float | str = ..., sequence: Sequence[Image | Array] | bool = ...) -> Image:
    """Cut off a border that has the colour of the top left pixel."""

def warp(image: Image | Array, matrix: Sequence[Sequence[float]] | Array | str, *, size: tuple[int, int] | str | None = ..., filter: Literal['nearest', 'linear', 'cubic', 'lanczos'] = ..., color: float | str | None = ...) -> Image:
    """Apply an affine or perspective map."""

def watershed(image: Image | Array, *, min_distance: float = ..., neck: float = ..., seeds: Image | Array | str | PathLike[str] | None = ..., along: Image | Array | str | PathLike[str] | None = ..., borders: Literal['auto', 'bright', 'dark'] = ..., _3d: bool | None = ...) -> Image:
    """Split the touching objects of a mask at their necks, and number them as `label` does."""

def where(image: Image | Array, field: str, *comparison: str | float) -> Iterator[Image]:
    """Pass on only the images or rows whose field meets a condition."""

def white_balance(image: Image | Array, neutral: Literal['gray-world', 'white-patch'] | tuple[int, int] | str = ...) -> Image:
    """Remove a colour cast, by scaling red, green and blue. The brightness stays."""

def zone_plate(size: tuple[int, int] | str = ...) -> Image:
    """Make rings that narrow outward to the finest that pixels can show, to reveal aliasing."""
