"""Options that are declared once, as a field, and serve as keyword, flag and line of run.toml.

A field's type says what a caller may pass; its validator brings that into one form. Nothing here,
or in a module that declares options, imports a numerical library: `omistrat --help` loads them.
"""

import inspect
import os
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ParamSpec, Protocol, Self, TypeVar, cast, overload

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from omistrat.errors import InputError, keyword, unknown_name
from omistrat.names import match_name


def option(default: Any, description: str, panel: str, **constraints: Any) -> Any:
    """An option, with its line in `--help` and the panel that it stands in."""
    return Field(
        default, description=description, json_schema_extra={"panel": panel}, **constraints
    )


def as_list(value: Any) -> Any:
    """One name or path as a list of one, and any other collection as a list."""
    if isinstance(value, str | os.PathLike):
        return [value]
    is_collection = isinstance(value, typing.Collection) and not isinstance(value, Mapping)
    return list(value) if is_collection else value


def as_path(value: str | Path) -> Path:
    """The whole path of a `File`."""
    return Path(value).expanduser().absolute()


def as_paths(value: Sequence[str | Path] | Path) -> list[Path]:
    """The whole paths of some `Files`."""
    return [as_path(each) for each in as_list(value)]


def as_source(value: Any) -> Path | str:
    """The whole path of a file, or else the name of something bundled or downloaded."""
    if not isinstance(value, str | os.PathLike):
        raise ValueError("give a name, or the path of a file")
    path = Path(value).expanduser()
    return path.absolute() if path.is_file() else str(value)


def as_names(value: Any) -> Any:
    """A list of names, which may have been typed with commas between them."""
    if not isinstance(items := as_list(value), list):
        return value
    return [name.strip() for item in items for name in str(item).split(",") if name]


Source = Annotated[Path | str, BeforeValidator(as_source)]
File = Annotated[Path | str, AfterValidator(as_path)]
Files = Annotated[Sequence[Path | str] | Path, BeforeValidator(as_list), AfterValidator(as_paths)]
# Names may also be typed as one text with commas; texts may hold commas.
Names = Annotated[Sequence[str], BeforeValidator(as_names)]
Texts = Annotated[Sequence[str], BeforeValidator(as_list)]


def types_within(annotation: Any) -> list[Any]:
    """A type, and every type inside it."""
    inner = [each for argument in typing.get_args(annotation) for each in types_within(argument)]
    return [annotation, *inner]


def choices_of(annotation: Any) -> list[str]:
    """The words that an option of this type takes, or none if it takes any."""
    literals = [t for t in types_within(annotation) if typing.get_origin(t) is typing.Literal]
    return list(dict.fromkeys(str(word) for each in literals for word in typing.get_args(each)))


class Options(BaseModel):
    """A checked and frozen set of options."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        coerce_numbers_to_str=True,
        arbitrary_types_allowed=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _spell_choice(cls, value: Any, info: ValidationInfo) -> Any:
        choices = choices_of(cls.model_fields[str(info.field_name)].annotation)
        return (isinstance(value, str) and match_name(value, choices)) or value

    @classmethod
    def build(cls, options: Mapping[str, Any]) -> Self:
        """Check the options. One that is None keeps its default."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            raise InputError(cls._explain(error)) from None

    @classmethod
    def among(cls, options: "Options") -> Self:
        """These options, out of a larger set that inherits them."""
        given = options.model_fields_set & cls.model_fields.keys()
        return cls.model_construct(given, **{n: getattr(options, n) for n in cls.model_fields})

    def resolved(self, **values: Any) -> Self:
        """A copy that holds what a run made of these options, such as the k that it was given."""
        return self.model_copy(update=values)

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not problem["loc"]:
            return message
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            if (meant := _FROM_SCIKIT_LEARN.get(name, "")) in cls.model_fields:
                return f"{keyword(name)} is for an estimator. Here it is called {keyword(meant)}."
            return str(unknown_name("option", name, cls.model_fields))
        if problem["type"] == "missing":
            return f"Give {keyword(name)}. {cls.model_fields[name].description}"
        return f"{keyword(name)} cannot be {problem['input']!r}: {message}."


_FROM_SCIKIT_LEARN = {"n_clusters": "k", "k_range": "k", "random_state": "seed", "n_jobs": "jobs"}

P = ParamSpec("P")
Data = TypeVar("Data", contravariant=True)
Model = TypeVar("Model", contravariant=True)
R = TypeVar("R", covariant=True)


class OnData(Protocol[Data, P, R]):
    """A function of some files and of options."""

    def __call__(self, data: Data, *_: P.args, **options: P.kwargs) -> R: ...


class OnCohort(Protocol[Data, P, R]):
    """A function of a cohort and of options, which may name its files instead."""

    def __call__(self, cohort: Data = ..., *_: P.args, **options: P.kwargs) -> R: ...


class OnModel(Protocol[Model, Data, P, R]):
    """A function of a model, of a cohort and of options."""

    def __call__(
        self, model: Model = ..., cohort: Data = ..., *_: P.args, **options: P.kwargs
    ) -> R: ...


class _GivesKeywords(Protocol[P]):
    @overload
    def __call__(self, function: OnModel[Model, Data, [], R]) -> OnModel[Model, Data, P, R]: ...
    @overload
    def __call__(self, function: OnCohort[Data, [], R]) -> OnCohort[Data, P, R]: ...
    @overload
    def __call__(self, function: OnData[Data, [], R]) -> OnData[Data, P, R]: ...


def takes(options: Callable[P, Options]) -> _GivesKeywords[P]:
    """Declare that a function's ``**options`` are the fields of `options`.

    Type checkers and editors then see each as a typed keyword, and so does `inspect.signature`.
    """
    fields = cast(type[Options], options).model_fields

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(function)
        leading = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        keywords = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None if field.is_required() else field.default,
                annotation=field.annotation,
            )
            for name, field in fields.items()
            if name not in leading
        ]
        declared = signature.replace(parameters=[*leading.values(), *keywords])
        function.__signature__ = declared  # type: ignore[attr-defined]
        return function

    return cast(_GivesKeywords[P], declare)
