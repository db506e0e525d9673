"""Marking the answers that are not sure enough to act on."""

from system_one.questions.base import Answer, Answering, Question


def with_abstention(question: Question, answer: Answer, answering: Answering, in_windows: bool = False) -> Answer:
    """Adds `abstained` if the caller or the calibration sets any threshold, and a promised `prediction_set`.

    On a model that promises an error rate, an answer that no promise covers abstains, unless the caller has a
    threshold of their own. The answer itself stays, as the best guess.
    """
    calibration, below = answering.calibration, answering.abstain_below
    promise = calibration.promises.get(question.fingerprint) if calibration.promises else None
    if promise and (in_windows or promise.settings not in (None, answering.settings.digest)):
        promise = None  # it was shown on rows that were read in another way
    if promise and promise.max_error is not None:
        unsure = below is not None and question.abstains(answer, below)
        answer["abstained"] = unsure or promise.withholds(question.sureness(answer))
    elif below is not None:
        answer["abstained"] = question.abstains(answer, below)
    elif calibration.abstains:
        answer["abstained"] = True
    if promise and promise.set_from is not None:
        each = answer["probabilities"]
        ranked = sorted(sorted(each), key=each.get, reverse=True)
        answer["prediction_set"] = [name for name in ranked if each[name] >= promise.set_from]
    return answer
