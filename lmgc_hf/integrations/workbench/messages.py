"""What the page's script sends. Browsers store ``State``, so a later release must still read it."""

from typing import Any, Literal

from pydantic import BaseModel


class Options(BaseModel):
    """Those of the pipeline that the page offers."""

    scope: Literal["document", "sentence"] = "document"
    labels: Literal["fine", "coarse"] = "fine"
    signals: bool = False


class State(BaseModel):
    """A document as a result, and what a result has no room for.

    Attributes:
        own: Its id and the caller's own keys, as JSON text, since a browser would round a long number.
        annotated: Whether it came from an annotated file, whose inventory of labels then stays.
    """

    document: dict[str, Any]
    own: str = "{}"
    units: list[tuple[int, int]] = []
    inventory: list[tuple[str, str]] = []
    unread: list[str] = []
    annotated: bool = False


class Message(BaseModel):
    """``key`` is the browser's random name for the document, under which the server caches word vectors."""

    key: str
    options: Options = Options()


class NewText(Message):
    """A text to parse. ``state`` is the document as it was before the text was changed."""

    text: str
    state: State | None = None


class Edit(Message):
    """One edit, with its arguments."""

    state: State
    edit: str
    values: dict[str, Any] = {}


class Writing(Message):
    """A download: the document under this name, or its node over a range of EDUs."""

    state: State
    name: str
    format: str
    node: tuple[int, int] | None = None
