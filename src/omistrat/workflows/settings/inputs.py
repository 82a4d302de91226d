"""Options for reading a cohort."""

from omistrat.options import File, option
from omistrat.read.options import InputOptions
from omistrat.workflows.settings.base import Settings


class InputSettings(InputOptions, Settings):
    """The settings of a command that reads a cohort. Each is a keyword of `read_cohort` too."""


class InspectSettings(InputSettings):
    """The options of `omistrat inspect`."""

    command = "inspect"

    config: File | None = option(
        None, "A TOML file, such as a study.toml; its options for reading are used.", "Running"
    )
    save: File | None = option(
        None, "Write the reading to this TOML file, to correct and give to `config=`.", "Output"
    )
