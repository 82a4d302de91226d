"""Faults that are gathered, so that one refusal names them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from omistrat.errors import InputError


class Faults:
    """Messages that each name a fault and its cure."""

    def __init__(self) -> None:
        self._messages: list[str] = []

    def add(self, message: str) -> None:
        """Note a fault, and go on."""
        self._messages.append(message)

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Note the refusal of the code inside, and go on after it."""
        try:
            yield
        except InputError as error:
            self.add(str(error))

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Refuse after the code inside, or as soon as it does, with every fault."""
        try:
            yield
        except InputError as error:
            if not self._messages:
                raise
            self._messages += str(error).splitlines()
        self.refuse()

    def refuse(self) -> None:
        """Raise one error, with a line for each fault, if there is any."""
        if self._messages:
            raise InputError("\n".join(dict.fromkeys(self._messages)))
