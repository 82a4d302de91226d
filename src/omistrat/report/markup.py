"""The templates. Everything that reaches them is escaped."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, Template
from markupsafe import Markup, escape

from omistrat.flags import with_flags
from omistrat.plot.palette import subtype_colour
from omistrat.report.words import counted, listed

_COMMAND = re.compile(r"`(omistrat [^`]+)`")
_OPTION = re.compile(r"(?<![\w-])(--[a-z][a-z-]{0,30})")
_RELATION = re.compile(r"\b([pkr] (?:=|≤|&lt;) [\d.e-]*\d)")


def _prose(text: str) -> Markup:
    """Escaped text in which commands and options are code, and no line ends inside "p = 0.03"."""
    coded = _COMMAND.sub(r"<code>\1</code>", str(escape(with_flags(text))))
    coded = _OPTION.sub(r'<code class="whole">\1</code>', coded)
    return Markup(_RELATION.sub(r'<span class="whole">\1</span>', coded))


@cache
def template(name: str) -> Template:
    """A template of ``omistrat/report/templates``."""
    environment = Environment(
        loader=PackageLoader("omistrat.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "colour": subtype_colour,
        "prose": _prose,
        "counted": counted,
        "listed": listed,
    }
    environment.policies["json.dumps_kwargs"] = {"sort_keys": True, "separators": (",", ":")}
    return environment.get_template(name)
