"""All that a page is, as JSON. The browser keeps it, and sends it with each event."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

Id = Annotated[str, StringConstraints(pattern="^[0-9a-f]{32}$")]
"""Of a job or an upload. It is random, so knowing it is the right to see what it names."""
View = Literal["ask", "table", "teach", "write", "audit"]
Task = Literal["ask", "table", "rank", "fit", "save", "write", "chat"]


class _Part(BaseModel):
    model_config = ConfigDict(validate_assignment=True)


class Entry(_Part):
    """One question of the form, as it was typed."""

    id: str = ""
    name: str = ""
    question: str = ""
    kind: str = "One option"
    options: str = ""
    fields: list["Entry"] = []
    """Of each record, if it asks for records."""


class Upload(_Part):
    id: Id
    name: str


class Draft(_Part):
    """What Ask holds."""

    text: str = ""
    picture: Upload | None = None
    entries: list[Entry] = []


class Message(_Part):
    role: Literal["user", "assistant"]
    content: str


class PageState(_Part):
    models: list[str] = []
    """The digests of those that it was typed for."""
    view: View = "ask"
    draft: Draft = Draft()
    earlier_drafts: list[Draft] = []

    file: Upload | None = None
    sheet: str = ""
    encoding: str = "utf-8"
    column: str = ""

    to_teach: str = ""
    """The id of an entry."""
    labelling: str = ""
    """The name of a file of labels."""
    labels_page: int = 0

    mode: Literal["gaps", "chat"] = "gaps"
    prompt: str = ""
    earlier_prompts: list[str] = []
    message: str = ""
    messages: list[Message] = []
    sampler: str = "The model's own"
    seed: str = "0"
    step: int | None = None
    """The pass that is shown. By default the last."""

    jobs: dict[Task, Id] = {}
    problems: dict[str, str] = {}
    """By the control that each stands beside."""


class Event(_Part):
    """What a visitor did. A lost reply makes the browser send it again, so doing it twice must do no harm."""

    id: Id
    do: str
    on: str = ""
    value: str = ""
