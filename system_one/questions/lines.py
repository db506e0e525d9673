"""An answer as lines to show, each with the probability for its bar."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from system_one.wording import NONE_OF_THESE

SHOWN_OPTIONS = 8


@dataclass(frozen=True)
class Line:
    """One line of an answer: its `label`, the `probability` for its bar if it has one, and whether it was `chosen`."""

    label: str
    probability: float | None = None
    chosen: bool = False


def answer_lines(answer: Mapping[str, Any]) -> list[Line]:
    """An answer of any type in the form that `ask` and the playground draw.

    Args:
        answer: One of a reply's `answers`.

    Returns:
        The likeliest options or the quoted values, then any notes.
    """
    if "cannot_read" in answer:
        return [Line(f"no answer: the model cannot read the {answer['cannot_read']}")]
    return [*_lines(answer), *_notes(answer)]


def _lines(answer: Mapping[str, Any]) -> Iterator[Line]:
    match answer:
        case {"noul": yes}:
            yield from (Line("yes", yes, yes >= 0.5), Line("no", 1 - yes, yes < 0.5))
        case {"legend": legend, "probabilities": levels, "score": score}:
            yield from (Line(f"{level} {legend[level]}", p, int(level) == round(score)) for level, p in levels.items())
        case {"probabilities": options}:
            if "none" in answer:
                options = options | {NONE_OF_THESE: answer["none"]}
            chosen = answer.get("choices", [answer.get("choice") or NONE_OF_THESE])
            ranked = sorted(options, key=lambda name: (name not in chosen, -options[name]))
            shown = ranked[: max(SHOWN_OPTIONS, len(chosen))]
            yield from (Line(name, options[name], name in chosen) for name in shown)
            if len(ranked) > len(shown):
                yield Line(f"and {len(ranked) - len(shown)} more")
        case {"interval": [low, high], "number": number, "unit": unit}:
            yield Line(f"{number} {unit or ''}".strip() + f" (80%: {low} to {high})", chosen=True)
        case {"boxes": boxes, "presence": presence}:
            yield from (Line(_edges(box), chosen=True) for box in boxes)
            yield Line(
                f"{'at least ' * answer['at_least']}{len(boxes)} found", min(presence[: len(boxes)], default=None)
            )
        case {"values": values, "more": more} if values:
            yield from (line for value in values for line in _lines(value))
            yield Line("no more", 1 - more)
        case {"records": records, "more": more} if records:
            for number, record in enumerate(records, 1):
                yield Line(f"record {number}", record["found"])
                for name, field in record["fields"].items():
                    chosen_lines = (line for line in _lines(field) if line.chosen)
                    yield from (replace(line, label=f"  {name}: {line.label}") for line in chosen_lines)
            yield Line("no more", 1 - more)
        case {"box": box, "found": found} if box:
            yield Line(_edges(box), found, True)
        case {"text": text, "found": found} if text is not None:
            value = answer.get(answer["type"])
            if value is None:
                yield Line(f'"{text}" (found, but unreadable)', found, True)
            else:
                yield Line(f'"{text}"' + (f" = {value}" if str(value) != text else ""), found, True)
        case {"type": kind, "found": found} if answer.get(kind) in (None, []):
            yield Line("not found", 1 - found, True)
        case {"type": kind}:
            yield Line(str(answer[kind]), answer.get("confidence"), True)


def _notes(answer: Mapping[str, Any]) -> Iterator[Line]:
    if "prediction_set" in answer:
        names = ", ".join(name or NONE_OF_THESE for name in answer["prediction_set"])
        yield Line(f"set: {names or 'empty'}")
    if isinstance(window := answer.get("window"), list):
        yield Line(f"from characters {window[0]:,} to {window[1]:,}")
    if answer.get("abstained"):
        yield Line("abstained: do not rely on it")


def _edges(box: Mapping[str, float]) -> str:
    return ", ".join(f"{edge} {box[edge]:.2f}" for edge in ("left", "top", "right", "bottom"))
