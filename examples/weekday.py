"""A new type of question, whole in one file: python examples/weekday.py ARTIFACT"""

import sys
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import system_one

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@system_one.register_question
@dataclass(frozen=True)
class Weekday(system_one.Question):
    type = "weekday"

    def readout(self, builder: Any) -> Generator[None, None, system_one.Reading]:
        return system_one.rank_replies(builder, self.instructions, DAYS)

    def answer(self, reading: system_one.Reading, answering: Any) -> dict[str, Any]:
        confidence, index = reading.log_probs[0].exp().max(0)
        return {"type": self.type, "weekday": DAYS[int(index)], "confidence": float(confidence)}

    def label(self, given: Any, state: Any) -> str:
        if (day := str(given).title()) not in DAYS:
            raise ValueError(f"the label {given!r} is no day of the week")
        return day

    def label_index(self, label: str) -> int:
        return DAYS.index(label)


if __name__ == "__main__":
    question = {"type": "weekday", "instructions": "On which day do they meet?"}
    print(system_one.load(sys.argv[1]).system_one("See you on Friday!", {"day": question})["answers"]["day"])
