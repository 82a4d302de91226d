"""Options for the report and its figures."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from omistrat.options import Names, Options, as_names, option

Format = Literal["svg", "pdf", "png"]


def _as_formats(value: object) -> object:
    return (
        [name.lower().lstrip(".") for name in names]
        if isinstance(names := as_names(value), list)
        else value
    )


class ReportOptions(Options):
    """How a result is drawn. None of these changes a number."""

    figure_format: Annotated[Sequence[Format] | Format, BeforeValidator(_as_formats)] = option(
        [], "Formats to save every figure in, beside SVG.", "Figures"
    )
    figure_width: float | None = option(
        None, "The most millimetres that a figure may take across.", "Figures", ge=50
    )
    font_size: float | None = option(
        None, "Of axis titles, in points; by default 8.5.", "Figures", ge=4, le=24
    )
    palette: Names = option(
        [], "The subtypes' colours, or a matplotlib palette such as Dark2.", "Figures"
    )
    public: bool = option(
        False, "Leave all patient-level data out of the report and its figures.", "Output"
    )
