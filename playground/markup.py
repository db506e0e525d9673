"""All the page's HTML. Whatever comes from a visitor, a file or a model is escaped here."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import Any

import hf_sedd
import system_one

COLOURS = 4
PREVIEW_CHARACTERS = 120


def tag(name: str, text: object, kind: str = "") -> str:
    return f'<{name} class="{kind}">{escape(str(text))}</{name}>'


def heading(title: str) -> str:
    return f'<header class="top">{tag("h1", title)}{tag("span", "audited at load", "badge")}</header>'


def problem(message: object) -> str:
    return f'<p class="problem" role="alert">{escape(str(message))}</p>'


def note(text: str) -> str:
    return tag("p", text, "note")


def quotation(text: str) -> str:
    return tag("p", text, "state")


def bar(share: float) -> str:
    return f'<span class="track"><span style="width:{share:.1%}"></span></span>'


def progress(done: int, total: int, what: str) -> str:
    return f'<div class="progress" role="status">{note(f"{what} {done:,} of {total:,} rows")}{bar(done / total)}</div>'


def reply(state: str, questions: Mapping[str, Any], answered: Mapping[str, Any]) -> str:
    spans: list[tuple[int, int, str]] = []
    cards = []
    for name, answer in answered["answers"].items():
        parts = answer.get("values") or answer.get("records") or [answer]
        quoted = [each["span"] for each in parts if each.get("span")]
        colour = f"quote{len({span[2] for span in spans}) % COLOURS}" if quoted else ""
        spans += [(start, end, colour) for start, end in quoted]
        lines = "".join(
            f'<div class="line {"chosen" * line.chosen}"><span>{tag("span", line.label, colour * line.chosen)}</span>'
            + ("" if line.probability is None else bar(line.probability) + tag("span", f"{line.probability:.0%}"))
            + "</div>"
            for line in system_one.answer_lines(answer)
        )
        cards.append(f'<section class="answer">{tag("h3", questions[name]["instructions"])}{lines}</section>')
    return "".join([_highlighted(state, spans) * bool(spans), *cards, *map(problem, answered.get("warnings", []))])


def _highlighted(state: str, spans: list[tuple[int, int, str]]) -> str:
    """Where spans overlap, the shortest shows."""
    parts = []
    for start, end in pairwise(sorted({0, len(state), *(edge for span in spans for edge in span[:2])})):
        over = [(high - low, colour) for low, high, colour in spans if low <= start and end <= high]
        parts.append(tag("mark", state[start:end], min(over)[1]) if over else escape(state[start:end]))
    return f'<p class="state">{"".join(parts)}</p>'


def snapshot(shown: hf_sedd.Snapshot) -> str:
    pieces: Sequence[tuple[str, str]] = shown.pieces
    if shown.text is not None and shown.text.strip() != "".join(text for text, _ in pieces).strip():
        pieces = [(shown.text, "typed")]  # the tokenizer does not give back what was typed
    return f'<p class="state resolving">{"".join(tag("span", text, kind) for text, kind in pieces)}</p>'


def table(columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    return _sheet(columns, ([escape(str(cell)) for cell in row] for row in rows))


def preview(column: str, names: list[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Of `predict`'s rows, with each answer and its probability in one cell."""

    def cell(row: Mapping[str, Any], name: str) -> str:
        confidence = "" if row["error"] else f"{row[f'{name}.probability']:.0%}"
        return _short(row[f"{name}.answer"]) + tag("small", confidence or "error")

    return _sheet([column, *names], ([_short(row.get(column)), *(cell(row, name) for name in names)] for row in rows))


def _sheet(columns: Iterable[str], rows: Iterable[list[str]]) -> str:
    head = "".join(tag("th", column) for column in columns)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="sheet" tabindex="0"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def facts(**values: object) -> str:
    named = ((name.replace("_", " "), value) for name, value in values.items() if value)
    return f'<dl class="facts">{"".join(tag("dt", name) + tag("dd", value) for name, value in named)}</dl>'


def reliability(title: str, metrics: Any) -> str:
    """Each dot is a tenth of the range of confidence, and its area the share of the rows in it."""
    dots = "".join(
        f'<circle cx="{100 * each.confidence:.1f}" cy="{100 - 100 * each.accuracy:.1f}" '
        f'r="{1.5 + 5 * (each.count / metrics.count) ** 0.5:.1f}"/>'
        for each in metrics.reliability
    )
    accuracy = metrics.accuracy
    figures = f"Accuracy {accuracy.value:.0%} ({accuracy.low:.0%} to {accuracy.high:.0%}), ECE {metrics.ece.value:.2f}"
    return (
        f'<figure class="reliability">{tag("h3", title)}{note(figures)}'
        '<svg viewBox="-14 -8 124 124" role="img" aria-label="Reliability diagram">'
        f'<rect width="100" height="100"/><line y1="100" x2="100"/>{dots}'
        '<text x="0" y="109">0</text><text x="50" y="109">Confidence</text><text x="100" y="109">1</text>'
        '<text x="-6" y="2">1</text><text transform="translate(-5 50) rotate(-90)">Share right</text></svg></figure>'
    )


def _short(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return escape(text[:PREVIEW_CHARACTERS] + "…" * (len(text) > PREVIEW_CHARACTERS)) or "–"
