"""`system-one ask`."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hub_audit.common.model_options import Device, Revision
from hub_audit.common.terminal import JsonFlag, print_json, stderr, stdout
from system_one.commands.bars import answers_table
from system_one.commands.drawing import draw_boxes
from system_one.commands.options import (
    AbstainBelow,
    Dtype,
    Locale,
    Model,
    QuestionsFile,
    ScoreReadout,
    Uncalibrated,
    Windows,
)
from system_one.data.requests import media_item
from system_one.questions.forms.files import read_questions
from system_one.questions.forms.typed_options import split_options
from system_one.wrapping.loading import load_model

_WITH_OPTIONS = re.compile(r"(?P<instructions>.*)\[(?P<options>[^\[\]]+)\]\s*", re.DOTALL)
_EXAMPLE = '"Which team? [billing, shipping]"'


def _question(what: str) -> Any:
    return typer.Option(metavar="QUESTION", help=what, rich_help_panel="Questions (each may be repeated)")


def ask(
    model: Model,
    state: Annotated[str | None, typer.Argument(help="The text to ask about, or - to read standard input.")] = None,
    state_file: Annotated[Path | None, typer.Option(help="Read the state from a text or .json file.")] = None,
    questions: QuestionsFile = None,
    noul: Annotated[list[str] | None, _question("A yes/no question.")] = None,
    choice: Annotated[list[str] | None, _question("One of the options, which follow it in square brackets.")] = None,
    score: Annotated[list[str] | None, _question("A level. They follow it in square brackets, lowest first.")] = None,
    text: Annotated[list[str] | None, _question("A question that is answered by quoting the text.")] = None,
    number: Annotated[list[str] | None, _question("A number that the state gives.")] = None,
    date: Annotated[list[str] | None, _question("A date that the state gives.")] = None,
    box: Annotated[list[str] | None, _question("A thing's place in the picture.")] = None,
    boxes: Annotated[list[str] | None, _question("As --box, for every such thing.")] = None,
    media: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A picture, sound or video. Repeatable.")
    ] = None,
    draw: Annotated[Path | None, typer.Option(help="Save the picture with its boxes to this file.")] = None,
    score_readout: ScoreReadout = "median",
    abstain_below: AbstainBelow = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    as_json: JsonFlag = False,
    texts: Annotated[list[str] | None, _question("As --text, for every value.")] = None,
    numbers: Annotated[list[str] | None, _question("As --number, for every value.")] = None,
    dates: Annotated[list[str] | None, _question("As --date, for every value.")] = None,
    windows: Windows = False,
    uncalibrated: Uncalibrated = False,
    optional_choice: Annotated[list[str] | None, _question("As --choice, or none if no option fits.")] = None,
    locale: Locale = None,
) -> None:
    """Answer questions about one text or JSON value, the state. With neither, print the model's own questions."""
    from system_one.api.defaults import stored_questions
    from system_one.questions.registry import parse_questions

    asked = dict(read_questions(questions)) if questions else {}
    typed = {"noul": noul, "choice": choice, "score": score, "text": text, "number": number, "date": date}
    listed = {"texts": texts, "numbers": numbers, "dates": dates}
    for kind, lines in (typed | listed | {"optional-choice": optional_choice, "box": box, "boxes": boxes}).items():
        for line in lines or []:
            question = _inline(kind, line)
            name = question["instructions"] or kind
            if name in asked:
                raise ValueError(f"{name!r} is asked twice.")
            asked[name] = question
    if not asked:
        asked = stored_questions(model, revision)
        if asked and state is None and state_file is None and not media:
            print_json(asked)
            return
    if not asked:
        raise ValueError(f"There is no question. Give --questions FILE, or one such as --choice {_EXAMPLE}.")
    checked, given_state = parse_questions(asked), _read_state(state, state_file)
    items = [media_item(path) for path in media or []]
    if draw and not any(question.needs_picture for question in checked.values()):
        raise ValueError("--draw needs a box question. Give one with --box or --boxes.")
    if draw and draw.resolve() in (Path(item["path"]).resolve() for item in items):
        raise ValueError(f"--draw would replace the picture {draw} itself. Name another file.")

    loaded = load_model(model, device, dtype, revision)
    reply = loaded.system_one(
        given_state,
        checked,
        items,
        score_readout,
        abstain_below=abstain_below,
        windows=windows or None,
        calibrated=not uncalibrated,
        locale=locale,
    )
    if as_json:
        print_json(reply)
    else:
        stdout.print(answers_table(reply["answers"]))
        for warning in reply.get("warnings", []):
            stderr.print(warning)
    if draw:
        prompts = loaded.engine.backend.prompts  # type: ignore[attr-defined]  # only a language model finds boxes
        (picture,) = (picture for item in prompts.media.load(items) for picture in item.pictures)
        draw_boxes(picture, reply["answers"]).save(draw)


def _inline(kind: str, line: str) -> dict[str, Any]:
    if kind in ("texts", "numbers", "dates"):
        return {"type": kind.removesuffix("s"), "instructions": line, "multiple": True}
    if kind not in ("choice", "optional-choice", "score"):
        return {"type": kind, "instructions": line}
    if not (match := _WITH_OPTIONS.fullmatch(line)):
        raise ValueError(f"--{kind} {line!r} has no options. End it with them, as in {_EXAMPLE}.")
    options = split_options(match["options"].replace("\n", " "))
    if len(set(options)) < max(len(options), 2):
        raise ValueError(f"--{kind} {line!r} needs two or more different options, with commas between them.")
    instructions = match["instructions"].strip()
    if kind == "score":
        return {"type": kind, "instructions": instructions, "criteria": options}
    optional = kind == "optional-choice"
    return {"type": "choice", "instructions": instructions, "criteria": dict.fromkeys(options), "optional": optional}


def _read_state(state: str | None, file: Path | None) -> Any:
    if file is None:
        return sys.stdin.read() if state == "-" else state
    if state is not None:
        raise ValueError("Give the state once: as an argument or with --state-file.")
    try:
        text = file.read_text(encoding="utf-8-sig")
        return json.loads(text) if file.suffix.lower() == ".json" else text
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{file} is not valid JSON: {error}.") from None
