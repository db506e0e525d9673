"""Questions as a form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gradio as gr

from playground.events import Unfit, Updates, message

MAX_QUESTIONS = 8
KINDS: dict[str, dict[str, Any]] = {
    "Yes or no": {"type": "noul"},
    "One option": {"type": "choice"},
    "One or none": {"type": "choice", "optional": True},
    "Any options": {"type": "choice", "multiple": True},
    "A level": {"type": "score"},
    "A text": {"type": "text"},
    "A number": {"type": "number"},
    "A date": {"type": "date"},
    "All texts": {"type": "text", "multiple": True},
    "All numbers": {"type": "number", "multiple": True},
    "All dates": {"type": "date", "multiple": True},
}
WITH_OPTIONS = ("One option", "One or none", "Any options", "A level")


@dataclass(frozen=True)
class Entry:
    """What one row of the form holds."""

    name: str = ""
    question: str = ""
    kind: str = "One option"
    options: str = ""

    @classmethod
    def of(cls, name: str, question: Mapping[str, Any]) -> "Entry | None":
        """What the form can show of a question, or None if it has no such kind."""
        wanted = {"type": question["type"]} | {flag: True for flag in ("multiple", "optional") if question.get(flag)}
        kind = next((kind for kind, fields in KINDS.items() if fields == wanted), None)
        if kind is None:
            return None
        options = list(map(str, question["criteria"])) if kind in WITH_OPTIONS else []
        between = "\n" if any("," in option for option in options) else ", "
        return cls(name, str(question.get("instructions") or ""), kind, between.join(options))


class _Row:
    def __init__(self, number: int, entry: Entry | None) -> None:
        shown, entry = entry is not None, entry or Entry()
        self.shown = gr.State(shown)
        with gr.Group(visible=shown, elem_classes="question") as self.group:
            with gr.Row():
                self.question = gr.Textbox(entry.question, label=f"Question {number}", max_lines=4, min_width=200)
                self.remove = gr.Button("Remove", size="sm", scale=0, min_width=72, elem_classes="remove")
            with gr.Row():
                self.kind = gr.Dropdown(list(KINDS), value=entry.kind, label="Answer", min_width=130, filterable=False)
                self.name = gr.Textbox(
                    entry.name, label="Short name", placeholder=f"q{number}", max_lines=1, min_width=110
                )
                self.options = gr.Textbox(
                    entry.options,
                    label="Options",
                    placeholder="With commas between. Levels go from low to high.",
                    visible=entry.kind in WITH_OPTIONS,
                    scale=2,
                    min_width=240,
                )
        self.fields = [self.shown, self.name, self.question, self.kind, self.options]
        quietly: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
        self.kind.input(lambda kind: gr.update(visible=kind in WITH_OPTIONS), self.kind, self.options, **quietly)
        self.remove.click(lambda: self.showing(None), None, [self.group, *self.fields], **quietly)

    def showing(self, entry: Entry | None) -> Updates:
        shown, entry = entry is not None, entry or Entry()
        return {
            self.group: gr.update(visible=shown),
            self.shown: shown,
            self.name: entry.name,
            self.question: entry.question,
            self.kind: entry.kind,
            self.options: gr.update(value=entry.options, visible=entry.kind in WITH_OPTIONS),
        }


class Form:
    def __init__(self, entries: list[Entry], stored: Mapping[str, Any]) -> None:
        """A row that shows one of the model's `stored` questions asks it whole, with what the form has no place for."""
        self._stored = {Entry.of(name, question): question for name, question in stored.items()}
        self._rows = [_Row(index + 1, entry) for index, entry in enumerate(_padded(entries))]
        self.message = message()
        self.fields = [field for row in self._rows for field in row.fields]
        self.parts = [*self.fields, *(row.group for row in self._rows), self.message]

    def showing(self, entries: list[Entry]) -> Updates:
        pairs = zip(self._rows, _padded(entries), strict=True)
        return {part: value for row, entry in pairs for part, value in row.showing(entry).items()}

    def add(self, values: Updates) -> Updates:
        if not (free := [row for row in self._rows if not values[row.shown]]):
            raise Unfit(self.message, f"The form holds {MAX_QUESTIONS} questions. A questions file holds any number.")
        return free[0].showing(Entry())

    def read(self, values: Updates) -> dict[str, Any]:
        """Raises a ValueError. Rows with nothing typed in them are left out."""
        questions: dict[str, Any] = {}
        for number, row in enumerate(self._rows, 1):
            shown, name, text, kind, options = (values[field] or "" for field in row.fields)
            if not shown or not (text + options).strip():
                continue
            if (name := name.strip() or f"q{number}") in questions:
                raise ValueError(f"Two questions have the short name {name!r}.")
            entry = Entry(name, text, kind, options)
            if entry in self._stored:
                questions[name] = self._stored[entry]
                continue
            questions[name] = {**KINDS[kind], "instructions": text.strip()}
            if kind in WITH_OPTIONS:
                listed = options.split("\n" if "\n" in options.strip() else ",")
                questions[name]["criteria"] = [each.strip() for each in listed if each.strip()]
                if len(questions[name]["criteria"]) < 2:
                    raise ValueError(f"Question {number} needs two or more options, with commas between them.")
        if not questions:
            raise ValueError("There is no question yet. Write one under Ask.")
        return questions


def _padded(entries: list[Entry]) -> list[Entry | None]:
    return [*entries, *[None] * (MAX_QUESTIONS - len(entries))]
