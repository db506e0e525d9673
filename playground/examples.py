"""Worked examples. The texts are made up."""

from dataclasses import dataclass

from playground.form import Entry


@dataclass(frozen=True)
class Preset:
    state: str
    entries: list[Entry]


ASKING = {
    "A complaint": Preset(
        "Hi, this is Maria Lopez. You charged my card $49.90 twice on 13/04/2026. I am furious and I want a refund!",
        [
            Entry("team", "What is the problem about?", "One option", "billing, shipping, technical support"),
            Entry("customer", "What is the customer's name?", "A text"),
            Entry("amount", "How much money is mentioned?", "A number"),
        ],
    ),
    "A review": Preset(
        "The room was spotless and the staff were lovely. Breakfast was the best part. I will be back.",
        [
            Entry("mood", "How does the guest feel?", "A level", "negative, neutral, positive"),
            Entry("returns", "Will the guest come again?", "Yes or no"),
            Entry("topics", "What is it about?", "Any options", "room, staff, breakfast, parking"),
        ],
    ),
    "An order, as JSON": Preset(
        '{\n  "note": "Please leave the parcel with Tom Reed or Ana Silva.",\n  "arrives": "3 May 2026"\n}',
        [
            Entry("people", "What are the names of the people mentioned?", "All texts"),
            Entry("day", "When does it arrive?", "A date"),
            Entry("topic", "What is the note about?", "One option", "delivery, payment, a return"),
        ],
    ),
}
WRITING = {
    "Fill gaps": "Dear Maria, thank you for <mask:4>. Your refund <mask:5> within five days.",
    "Rewrite words": "The food was [[really very bad]] and the service was [[far too slow]].",
}
