"""Worked examples. The texts are made up."""

from functools import cache
from typing import Any

from playground.form import Form, entries_of
from playground.state import Draft


def _example(text: str, **questions: Any) -> Draft:
    return Draft(text=text, entries=entries_of(questions))


def _question(kind: str, instructions: str, *options: str, **fields: Any) -> dict[str, Any]:
    return {"type": kind, "instructions": instructions, "criteria": options, **fields}


ASKING = {
    "A complaint": _example(
        "Hi, this is Maria Lopez. You charged my card $49.90 twice on 13/04/2026. I am furious and I want a refund!",
        team=_question("choice", "What is the problem about?", "billing", "shipping", "technical support"),
        customer=_question("text", "What is the customer's name?"),
        amount=_question("number", "How much money is mentioned?"),
    ),
    "A review": _example(
        "The room was spotless and the staff were lovely. Breakfast was the best part. I will be back.",
        mood=_question("score", "How does the guest feel?", "negative", "neutral", "positive"),
        returns=_question("noul", "Will the guest come again?"),
        topics=_question("choice", "What is it about?", "room", "staff", "breakfast", "parking", multiple=True),
    ),
    "An order, as JSON": _example(
        '{\n  "note": "Please leave the parcel with Tom Reed or Ana Silva.",\n  "arrives": "3 May 2026"\n}',
        people=_question("text", "What are the names of the people mentioned?", multiple=True),
        day=_question("date", "When does it arrive?"),
        topic=_question("choice", "What is the note about?", "delivery", "payment", "a return"),
    ),
    "A receipt": _example(
        "USB cable  $5.00\nWireless mouse  $20.00\nTravel adapter  $7.50",
        items=_question(
            "records",
            "What are the products?",
            fields={
                "name": _question("text", "What is the name of the item?"),
                "price": _question("number", "What is the price of the item?"),
            },
        ),
    ),
    "Out of office": _example(
        "Out of office: I am away until Monday.",
        team=_question("choice", "What is it about?", "billing", "shipping", "technical support", optional=True),
    ),
}
OWN_QUESTIONS = "Its own questions"
WRITING = {
    "Fill gaps": "Dear Maria, thank you for <mask:4>. Your refund <mask:5> within five days.",
    "Any length": "The capital of France is <mask:?>.",
    "Rewrite words": "The food was [[really very bad]] and the service was [[far too slow]].",
}


@cache
def examples_for(model: Any) -> dict[str, Draft]:
    """With the questions that it can answer. A calibrated model would refuse others under the names of its own."""

    def fits(form: Form, entry: Any) -> bool:
        try:
            model.engine.check({entry.name: form.question(entry)})
        except ValueError:
            return False
        return True

    # A classifier takes no options but its own labels.
    fallback = entries_of(model.questions or model.engine.backend.sample_questions(model.backbone.config))
    fitted = {}
    for name, example in ASKING.items():
        form = Form(example.entries, {})
        entries = [] if model.questions else [each for each in example.entries if fits(form, each)]
        fitted[name] = Draft(text=example.text, entries=entries or fallback)
    return fitted
