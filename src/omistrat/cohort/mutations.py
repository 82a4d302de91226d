"""What the mutations behind a 0/1 view do to their proteins."""

from typing import Literal

Consequence = Literal[
    "missense", "nonsense", "frameshift", "in-frame", "splice site", "start or stop lost", "other"
]
