"""The rows of a distillation: those that teach, and those that only check."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from system_one.data.labels import Example, at, to_example
from system_one.data.requests import Rows
from system_one.fitting.copies import distinct, example_keys
from system_one.fitting.fit import MIN_ROWS
from system_one.questions.options import OptionQuestion, option_questions

MOST_CHECKED = 500
MOST_COMPARED = 200
FEWEST_CALLS = 2 * MIN_ROWS  # to spare any for measuring
COMPARED_SHARE = 0.125  # of the calls
MOST_UNLABELLED = 12_000  # or four for each call. The student reads them all, and more add little.
EMPTY = "its state is empty"  # as the reader of tables words it


@dataclass(frozen=True)
class Parted:
    """Distinct rows by their key, in a random order."""

    pool: dict[str, Example]
    """What the student may learn from."""
    checked: dict[str, Example]
    """Labelled rows, on which accuracy is measured."""
    compared: dict[str, Example]
    """Rows on which agreement with the teacher is measured. They are checked rows, as far as there are any."""

    @property
    def held_out(self) -> dict[str, Example]:
        return self.checked | self.compared


def with_text(rows: Rows, state_style: str) -> tuple[list[Example], int]:
    """And how many have none. Those teach nothing, whereas any other bad row is refused."""
    examples, empty = [], 0
    for row in rows:
        if EMPTY in (row.problem or ""):
            empty += 1
        else:
            examples.append(to_example(row, rows.place(row.line), state_style))
    if not examples:
        raise ValueError(f"{rows.name} has no rows with a text.")
    return examples, empty


def shared_questions(examples: Sequence[Example]) -> dict[str, OptionQuestion]:
    questions = examples[0].questions
    for example in examples:
        with at(example.place):
            if example.questions != questions:
                raise ValueError("its questions are not those of the first row. A student learns one set of questions.")
    return option_questions(questions)


def part(examples: Sequence[Example], calls: int, seed: int) -> Parted:
    groups = list(distinct(examples).items())
    random.Random(seed).shuffle(groups)
    rows = {key: _as_one(group, examples[0]) for key, group in groups}
    shown = example_keys(examples[:1])
    typical = [key for key, row in rows.items() if not row.picked and key not in shown]
    labelled = [key for key in typical if rows[key].labels]
    checked = []
    if len(labelled) >= MIN_ROWS:
        checked = labelled[: min(max(len(labelled) // 2, MIN_ROWS), MOST_CHECKED)]
    unlabelled = [key for key in typical if not rows[key].labels]
    possible, count = min(calls, len(rows)), 0
    if possible >= FEWEST_CALLS:
        count = min(max(int(COMPARED_SHARE * possible), MIN_ROWS), MOST_COMPARED)
    if calls >= len(rows):  # no call is taken from a row that would teach
        count = max(count, len(checked))
    compared = [*checked, *unlabelled][:count]
    left_out = {*checked, *compared, *unlabelled[max(MOST_UNLABELLED, 4 * calls) :]}
    return Parted(_of(rows, [key for key in rows if key not in left_out]), _of(rows, checked), _of(rows, compared))


def _as_one(copies: Sequence[Example], first: Example) -> Example:
    labels = {name: label for example in copies for name, label in example.labels.items()}
    return replace(copies[0], questions=first.questions, labels=labels)


def _of(rows: Mapping[str, Example], keys: Sequence[str]) -> dict[str, Example]:
    return {key: rows[key] for key in keys}
