"""From a job's corrected readings to its answers and warnings."""

from collections.abc import Mapping

from system_one.backends.job import Job
from system_one.backends.legibility import Gap, explained
from system_one.calibration import Promise
from system_one.questions.base import AnswerDict, Answering, Question, Reading

Gaps = Mapping[str, list[Gap]]
"""What the backbone cannot read, for each question that has any."""


def answers_to(job: Job, readings: Mapping[str, Reading], answering: Answering, gaps: Gaps) -> dict[str, AnswerDict]:
    answers = {}
    for name, read in job.questions.items():
        question, reading = job.as_given.get(name, read), readings[name]
        if name in gaps:
            answers[name] = no_answer(question, reading, answering, gaps[name])
        else:
            answer = with_abstention(question, question.answer(reading, answering), answering, job)
            if reading.is_guess and answering.abstain_below is None:
                answer["abstained"] = True
            answers[name] = answer | question.source(reading)
    return answers


def warnings_about(readings: Mapping[str, Reading], gaps: Gaps) -> list[str]:
    """What was cut short, or could not be read."""
    warnings = [warning for name, reading in readings.items() if name not in gaps for warning in reading.warnings(name)]
    for reason in dict.fromkeys(map(explained, gaps.values())):
        names = ", ".join(repr(name) for name in gaps if explained(gaps[name]) == reason)
        warnings.append(f"There is no answer to {names}: {reason}")
    return warnings


def no_answer(question: Question, reading: Reading, answering: Answering, gaps: list[Gap]) -> AnswerDict:
    """It abstains whatever the threshold, and has no best guess: the reading behind one would be noise."""
    answer = question.withheld(question.answer(question.without_evidence(reading, None), answering))
    promise = answering.calibration.promises.get(question.fingerprint)
    if promise and promise.set_from is not None:
        answer["prediction_set"] = list(map(question.option_in_answer, question.option_probabilities(answer)))
    return answer | {"abstained": True, "cannot_read": gaps[0].part}


def promise_for(question: Question, answering: Answering, job: Job) -> Promise | None:
    """Its promise, unless that was shown on rows that were read in another way."""
    calibration, settings = answering.calibration, answering.settings
    promise = calibration.promises.get(question.fingerprint) if calibration.promises else None
    if promise is None or not promise.holds_under(settings.digest, settings.window_tokens, job.rivals_of(question)):
        return None
    return promise if calibration.promises_hold_in(answering.dtype) else None


def with_abstention(question: Question, answer: AnswerDict, answering: Answering, job: Job) -> AnswerDict:
    """Adds `abstained` if the caller or the calibration sets any threshold, and a promised `prediction_set`.

    On a model that promises an error rate, an answer that no promise covers abstains, unless the caller has a
    threshold of their own. The answer itself stays, as the best guess.
    """
    calibration, below = answering.calibration, answering.abstain_below
    promise = promise_for(question, answering, job)
    if promise and promise.max_error is not None:
        unsure = below is not None and question.abstains(answer, below)
        has_no_evidence = job.is_empty or job.is_blank
        answer["abstained"] = unsure or has_no_evidence or promise.withholds(question.sureness(answer))
    elif below is not None:
        answer["abstained"] = question.abstains(answer, below)
    elif calibration.abstains:
        answer["abstained"] = True
    if promise and promise.set_from is not None:
        each = question.option_probabilities(answer)
        likely = sorted(name for name, probability in each.items() if probability >= promise.set_from)
        ranked = sorted(likely, key=each.__getitem__, reverse=True)
        answer["prediction_set"] = list(map(question.option_in_answer, ranked))
    return answer
