"""Rows with four kinds of question, whose labels each follow from one word."""

import itertools
import random

ASKED = {
    "refund": {"type": "noul", "instructions": "Does she want a refund?"},
    "team": {"type": "choice", "instructions": "Which team?", "criteria": ["card", "loan"]},
    "mood": {"type": "score", "instructions": "How upset is she?", "criteria": ["low", "high"]},
    "topics": {"type": "choice", "multiple": True, "instructions": "Topics?", "criteria": ["card", "refund"]},
}
QUICKLY = {"epochs": 12, "learning_rate": 0.01, "progress": False}


def tickets(count, start=0):
    cases = itertools.cycle(itertools.product(["refund", "paid"], ["card", "loan"], ["calm", "furious"]))
    rows = []
    for number, (wish, thing, mood) in zip(range(start, start + count), cases, strict=False):
        fillers = [["the", "and", "she", "it", "on", "is"][number // 6**place % 6] for place in range(4)]
        labels = {"refund": wish == "refund", "team": thing, "mood": "high" if mood == "furious" else "low"}
        topics = [each for each in (thing, wish) if each in ("card", "refund")]
        rows.append({"text": " ".join([wish, thing, mood, *fillers]), **labels, "topics": topics})
    return random.Random(0).sample(rows, count)


def unlabelled(rows):
    return [{"text": row["text"]} for row in rows]
