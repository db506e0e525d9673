"""Marking the answers that are not sure enough to act on."""

from system_one.questions.base import Answer, Answering, Question


def with_abstention(question: Question, answer: Answer, answering: Answering) -> Answer:
    """Adds `abstained` if the caller or the calibration sets any threshold, and a promised `prediction_set`.

    The answer itself stays, as the best guess.
    """
    promises, below = answering.calibration.promises, answering.abstain_below
    promise = promises.get(question.fingerprint) if promises else None
    if below is not None or answering.calibration.abstains:
        unsure = below is not None and question.abstains(answer, below)
        answer["abstained"] = unsure or bool(promise and promise.withholds(question.sureness(answer)))
    if promise and promise.set_from is not None:
        each = answer["probabilities"]
        ranked = sorted(sorted(each), key=each.get, reverse=True)
        answer["prediction_set"] = [name for name in ranked if each[name] >= promise.set_from]
    return answer
