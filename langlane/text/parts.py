"""The parts of a message, and what each seems to be."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple


class Role(Enum):
    """A guess from a line's shape and place. No guess removes the line."""

    BODY = auto()
    # A form's title and footer.
    FRAME = auto()
    # A form's short answer, such as a name, a topic or a version.
    FIELD = auto()
    # The name of a form's field, or the question that it asks.
    HEADING = auto()
    # A subject after "Re:", which the other side may have written.
    SUBJECT = auto()
    # What follows a line that may introduce an older mail, or may be a mere heading.
    SECTION = auto()
    # A warning, a disclaimer, or a line that a mail client adds.
    NOTICE = auto()
    GREETING = auto()
    SIGNATURE = auto()
    # A quote that no mail client introduced, such as an error message.
    EXCERPT = auto()
    CODE = auto()
    # The words in links, handles and emoji codes.
    TOKENS = auto()


MACHINE_MADE = (Role.CODE, Role.TOKENS)


class Part(NamedTuple):
    """One line. While a mail is taken apart, an empty one stands for a blank line."""

    text: str
    role: Role = Role.BODY
    # 0 for what the sender wrote, 1 for the mail that they quote or forward, and so on.
    depth: int = 0

    @property
    def is_body(self) -> bool:
        return self.role is Role.BODY and bool(self.text)

    def taken_for(self, role: Role) -> Part:
        return self._replace(role=role)


class Rival(NamedTuple):
    """A line that was passed over, and may be the request all the same."""

    text: str
    # How much less likely it is than the likeliest line, in log odds.
    gap: float
    # Whether a person should look if it fits another label about as well.
    is_close: bool = True


class Request(NamedTuple):
    """What is labelled of a message."""

    text: str
    # Lines outside `text` that look like abuse or spam, and others that could be.
    offences: tuple[str, ...] = ()
    asides: tuple[str, ...] = ()
    rivals: tuple[Rival, ...] = ()

    @property
    def whole(self) -> str:
        return "\n".join([*self.offences, *self.asides, self.text])


def joined(parts: Iterable[Part]) -> str:
    return "\n".join(part.text for part in parts)
