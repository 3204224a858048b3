"""Operators: what a plain typed function means as a step."""

import dataclasses
import enum
import functools
import inspect
from collections import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import NoneType
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin, get_type_hints

from impro.arguments import Frames, Size
from impro.errors import PluginError, describe
from impro.image import Image
from impro.parameters import Parameter
from impro.synopsis import Synopsis

F = TypeVar("F", bound=Callable[..., Any])


class Takes(enum.Enum):
    NOTHING = enum.auto()
    IMAGE = enum.auto()
    STREAM = enum.auto()


class Gives(enum.Enum):
    NOTHING = enum.auto()
    IMAGE = enum.auto()
    IMAGES = enum.auto()
    FRAMES = enum.auto()
    ROW = enum.auto()
    ROWS = enum.auto()


class Declarations(NamedTuple):
    """What a signature cannot say. See `operator`."""

    reach: int | Callable[..., int | None] | None = None
    needed_size: Callable[..., Size | None] | None = None
    check: Callable[..., object] | None = None
    fields: tuple[str, ...] = ()
    prints: bool = False


def operator(
    *,
    reach: int | Callable[..., int | None] | None = None,
    needed_size: Callable[..., Size | None] | None = None,
    check: Callable[..., object] | None = None,
    fields: tuple[str, ...] = (),
    prints: bool = False,
) -> Callable[[F], F]:
    """Declare more about an operator, and check its arguments when Python calls it too.

    A declaration that is a function receives those of the step's arguments that it names.

    Args:
        reach: How many pixels a size-keeping transform looks around each pixel, or None when
            it needs the whole image. A chain of steps with a reach can run in strips.
        needed_size: The size to which the step shrinks a picture whose size is ``full``. A codec
            may then decode less; ``image.metadata.reduction`` says by what factor.
        check: Raises `UsageError` for arguments that do not go together, before a file is read.
        fields: The fields that it adds with ``with_fields``.
        prints: Whether it writes to standard output itself.
    """

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            description = Operator.of(checked)
            if description.takes is Takes.IMAGE and args and not isinstance(args[0], Image):
                args = (Image(args[0]), *args[1:])
            call = inspect.signature(function).bind(*args, **kwargs)
            for parameter in description.parameters:
                if parameter.name in call.arguments:
                    value = call.arguments[parameter.name]
                    call.arguments[parameter.name] = parameter.accept(value)
            call.apply_defaults()
            description.check(call.arguments)
            return function(*call.args, **call.kwargs)

        declarations = Declarations(reach, needed_size, check, fields, prints)
        vars(checked).update(impro_declarations=declarations, impro_unchecked=function)
        return cast(F, checked)

    return decorate


@dataclass(frozen=True)
class Operator:
    """A function, described once for the call, the help and the manual."""

    function: Callable[..., Any]
    synopsis: Synopsis
    takes: Takes
    gives: Gives
    declared: Declarations
    row_fields: tuple[str, ...] | None
    plugin: str = ""
    is_bundled: bool = False

    @staticmethod
    @functools.cache
    def of(function: Callable[..., Any]) -> "Operator":
        """Read a function's signature and docstring."""
        try:
            return _described(function)
        except Exception as error:
            name = getattr(function, "__name__", repr(function))
            raise PluginError(f"{name} has an unusable signature: {describe(error)}") from error

    @property
    def name(self) -> str:
        return self.synopsis.name

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.synopsis.parameters

    @property
    def wants_list(self) -> bool:
        """Whether it takes the stream as a list or a sequence, not as it comes."""
        first = next(iter(inspect.signature(self.function).parameters))
        return get_origin(get_type_hints(self.function)[first]) in (list, abc.Sequence)

    @property
    def measures(self) -> bool:
        return self.gives in (Gives.ROW, Gives.ROWS)

    @property
    def ends_pipeline(self) -> bool:
        """Whether no image comes out of it."""
        passes_on = self.takes is Takes.IMAGE and self.gives is Gives.ROW
        return self.gives is Gives.NOTHING or (self.measures and not passes_on)

    @property
    def fields(self) -> tuple[str, ...] | None:
        """The fields that it gives, or None when only running it can tell."""
        if self.declared.fields:
            return self.declared.fields
        if self.measures:
            return self.row_fields
        return () if self.is_bundled else None

    def call(self, arguments: Mapping[str, Any], *subject: Any) -> Any:
        """Call the function on an image, a stream or nothing, with arguments already checked."""
        positional = list(subject)
        for parameter in self.parameters:
            if not parameter.is_option:
                value = arguments[parameter.name]
                positional += value if parameter.is_variadic else [value]
        options = {p.name: arguments[p.name] for p in self.parameters if p.is_option}
        inner = getattr(self.function, "__wrapped__", None)
        only_checks = inner and inner is getattr(self.function, "impro_unchecked", None)
        return (inner if inner and only_checks else self.function)(*positional, **options)

    def check(self, arguments: Mapping[str, Any]) -> None:
        _ask(self.declared.check, arguments)

    def reach(self, arguments: Mapping[str, Any]) -> int | None:
        reach: int | None = _ask(self.declared.reach, arguments)
        return reach

    def needed_size(self, arguments: Mapping[str, Any], full: Size) -> Size | None:
        size: Size | None = _ask(self.declared.needed_size, {**arguments, "full": full})
        return size


def _ask(declaration: Any, arguments: Mapping[str, Any]) -> Any:
    if not callable(declaration):
        return declaration
    wanted = inspect.signature(declaration).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values()):
        return declaration(**arguments)
    return declaration(**{name: arguments[name] for name in wanted})


def _described(function: Callable[..., Any]) -> Operator:
    hints = get_type_hints(function)
    if "return" not in hints:
        raise PluginError("the return type is missing")
    takes = Takes.NOTHING
    first = next(iter(inspect.signature(function).parameters.values()), None)
    if first and first.kind is not first.KEYWORD_ONLY:
        if hints.get(first.name) is Image:
            takes = Takes.IMAGE
        elif _element(hints.get(first.name)) is Image:
            takes = Takes.STREAM
    gives, row_fields = _gives(hints["return"])
    if takes is Takes.IMAGE and gives is Gives.NOTHING:
        raise PluginError("a step that takes one image must return images or fields")
    synopsis = Synopsis.of(function, skip=int(takes is not Takes.NOTHING))
    declared = getattr(function, "impro_declarations", Declarations())
    return Operator(function, synopsis, takes, gives, declared, row_fields)


def _element(hint: Any) -> Any:
    """T of an iterable of T; otherwise None."""
    iterables = (abc.Iterable, abc.Iterator, abc.Generator, abc.Sequence, list)
    return get_args(hint)[0] if get_origin(hint) in iterables and get_args(hint) else None


def _gives(hint: Any) -> tuple[Gives, tuple[str, ...] | None]:
    simple = {NoneType: Gives.NOTHING, Image: Gives.IMAGE, Frames: Gives.FRAMES}
    if hint in simple:
        return simple[hint], ()
    if _element(hint) is Image:
        return Gives.IMAGES, ()
    gives, row = (Gives.ROWS, _element(hint)) if _element(hint) else (Gives.ROW, hint)
    if dataclasses.is_dataclass(row):
        return gives, tuple(field.name for field in dataclasses.fields(row))
    kind = get_origin(row) or row
    if isinstance(kind, type) and issubclass(kind, Mapping):
        return gives, tuple(getattr(kind, "__annotations__", ())) or None  # a TypedDict has them
    raise PluginError(f"it returns {hint}, which is neither images nor fields")
