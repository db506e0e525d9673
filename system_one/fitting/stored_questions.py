"""What a calibration keeps of the questions that its rows ask: their wording, and what their first use measures."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from system_one.calibration import IN_WINDOWS, Calibration, StoredQuestion
from system_one.data.labels import Example
from system_one.engine import SystemOne
from system_one.fitting.copies import copies
from system_one.fitting.fit import MIN_ROWS
from system_one.questions.base import Question
from system_one.questions.options import Spelling, option_questions, with_options
from system_one.questions.registry import parse_question
from system_one.questions.stored import folded, wording


def with_questions(calibration: Calibration, examples: Sequence[Example]) -> Calibration:
    """Stores the questions that many rows ask, or all. A few rows' own may well quote those rows, so they are not.

    One that takes an earlier one's name or wording replaces it, with all that was fitted for it.
    """
    rows = _rows_asking(examples)
    distinct_rows: Counter[Question] = Counter()
    for group in copies(examples).values():
        distinct_rows.update(_rows_asking(group).keys())
    kept = {}
    for example in examples:
        for name, question in example.questions.items():
            is_common = rows[question] == len(examples) or distinct_rows[question] >= MIN_ROWS
            if is_common and name in example.fields and not question.spoken:
                kept[name, question] = example.fields[name]
    names = Counter(folded(name) for name, _ in {pair for example in examples for pair in example.questions.items()})
    stored_questions = {question for _, question in kept}
    other_instructions = {folded(question.instructions) for question in rows if question not in stored_questions}
    stored = [
        StoredQuestion(
            name,
            json.loads(json.dumps({key: value for key, value in fields.items() if key != "examples"}, default=str)),
            question.fingerprint,
            len(fields.get("examples") or ()),
            owns_name=names[folded(name)] == 1,
            owns_instructions=folded(question.instructions) not in other_instructions,
        )
        for (name, question), fields in kept.items()
    ]
    new_names, new_wordings = {folded(each.name) for each in stored}, [wording(each) for each in stored_questions]
    earlier = [
        each
        for each in calibration.questions
        if folded(each.name) not in new_names and wording(parse_question(each.fields)) not in new_wordings
    ]
    in_use = {each.fingerprint for each in earlier} | {question.fingerprint for question in rows}
    replaced = {each.fingerprint for each in calibration.questions} - in_use
    return replace(
        calibration,
        questions=(*earlier, *stored),
        priors={key: each for key, each in calibration.priors.items() if key.removesuffix(IN_WINDOWS) not in replaced},
        legible={key: each for key, each in calibration.legible.items() if key not in replaced},
        first_uses={key: each for key, each in calibration.first_uses.items() if key not in replaced},
    )


def in_one_spelling(calibration: Calibration, examples: Sequence[Example]) -> list[Example]:
    """For a backend that `reads_given_order`: every row asks a question in the one spelling that will be stored.

    That is the calibration's, since its fit may be kept, or else the first row's.
    """
    earlier = option_questions({each.fingerprint: parse_question(each.fields) for each in calibration.questions})
    spellings: dict[str, Spelling | None] = {}
    respelt = []
    for example in examples:
        questions, fields = dict(example.questions), dict(example.fields)
        for name, question in option_questions(example.questions).items():
            if question.fingerprint not in spellings:
                spellings[question.fingerprint] = (
                    earlier.get(question.fingerprint, question).as_calibrated(name).spelling
                )
            spelling = spellings[question.fingerprint]
            if spelling:
                questions[name] = replace(question, spelling=spelling)
                written = fields.get(name, {"type": question.type})
                others = {key: value for key, value in written.items() if key not in ("instructions", "criteria")}
                fields[name] = others | json.loads(spelling.fields)
        respelt.append(replace(example, questions=questions, fields=fields))
    return respelt


def with_first_uses(engine: SystemOne, calibration: Calibration, examples: Sequence[Example]) -> Calibration:
    """Stores what the questions would otherwise measure in every process that asks them."""
    asked = _rows_asking([example for example in examples if example.state is not None or example.media])
    least = min(2, len(examples))  # one row's own question, among others, will not return
    first_uses = dict(calibration.first_uses)
    corrections = engine.backend.corrections
    for question in with_options(each for each, rows in asked.items() if rows >= least):
        measured = corrections.needs_first_use(question, calibration) and corrections.first_use(question)
        if measured:
            first_uses[question.fingerprint] = measured
    return replace(calibration, first_uses=first_uses)


def _rows_asking(examples: Sequence[Example]) -> Counter[Question]:
    return Counter(question for example in examples for question in set(example.questions.values()))
