"""The user's word on where survival is."""

from typing import Literal

from omistrat.options import Options, Texts, option

TimeUnit = Literal["days", "weeks", "months", "years"]
DateOrder = Literal["dmy", "mdy"]


class SurvivalColumns(Options):
    """Which clinical columns hold survival, and how. What is left out is recognised.

    Examples
    --------
    >>> SurvivalColumns(time="months", event="status", event_value=2).event_value
    '2'
    """

    time: str | None = option(
        None, "The column of follow-up times, or of the dates that they count from.", "Survival"
    )
    event: str | None = option(None, "The column that tells who had the event.", "Survival")
    event_value: str | None = option(
        None, "The value in it that marks the event, or several joined by commas.", "Survival"
    )
    death_time: Texts = option(
        [], "The column of times or dates of death, where it is apart from follow-up.", "Survival"
    )
    last_seen: Texts = option(
        [], "The columns of times or dates of follow-up; the latest counts.", "Survival"
    )
    time_unit: TimeUnit | None = option(
        None, "The unit of the times, where their name gives none or a wrong one.", "Survival"
    )
    endpoint: str | None = option(
        None, "OS, PFI, DSS, DFS...; by default OS; none to leave it out.", "Survival"
    )
    date_order: DateOrder | None = option(
        None, "Whether a date such as 03/04/2020 has the day or the month first.", "Survival"
    )
    cutoff: float | None = option(
        None, "Censor follow-up at this time, in days if the unit is known.", "Survival", gt=0
    )
