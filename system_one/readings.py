"""From a backbone's raw reading to the one that is answered from."""

from functools import partial

import torch

from system_one.backends.corrections import Corrections
from system_one.calibration import IN_WINDOWS, Calibration, Prior
from system_one.questions.base import Question, Reading
from system_one.questions.options import OptionQuestion
from system_one.windows import WindowedReading


def corrected(
    question: Question, reading: Reading, corrections: Corrections, calibration: Calibration, blank: bool, empty: bool
) -> Reading:
    """By the question's own prior if the calibration has one, and otherwise by its backend's corrections.

    A `blank` request asks what the backbone itself knows, which is what a prior removes. An `empty` one has a state
    that says nothing, so no reading of it means anything.
    """
    if isinstance(reading, WindowedReading):
        correct = partial(
            corrected, question, corrections=corrections, calibration=calibration, blank=blank, empty=empty
        )
        if isinstance(question, OptionQuestion) and question.fingerprint + IN_WINDOWS in calibration.priors:
            # That prior has seen only the parts that decide, so it has no say in which they are.
            window = reading.combined(question, lambda part: corrections.restore(question, part, calibration)).window
            return correct(reading.together or reading.by_window[tuple(window)]).placed(window)
        return reading.combined(question, correct)
    if empty:
        counted = calibration.priors.get(question.fingerprint)
        return question.without_evidence(reading, counted.shares if counted else None)
    if blank or question.spoken:
        return reading
    if not question.has_prior:
        return question.with_parts_corrected(
            reading, lambda inner, part: corrected(inner, part, corrections, calibration, blank, empty)
        )
    fitted = calibration.prior_for(question.fingerprint, corrections.readout_name(question))
    if not isinstance(question, OptionQuestion):  # a user's own type, whose `answer` knows nothing of temperatures
        return _blended(fitted, reading, reading) if fitted else reading
    reading = corrections.restore(question, reading, calibration)
    if not fitted:
        return corrections.apply(question, reading, calibration)
    if fitted.is_partial:
        return _blended(fitted, reading, corrections.apply(question, reading, calibration))
    return Reading(tuple(_fitted_scores(fitted, reading).log_softmax(-1)), temperature=fitted.temperature)


def _blended(fitted: Prior, reading: Reading, plain: Reading) -> Reading:
    log_probs = fitted.blend(_fitted_scores(fitted, reading), torch.stack(plain.log_probs))
    return Reading(tuple(log_probs), temperature=1.0)


def _fitted_scores(fitted: Prior, reading: Reading) -> torch.Tensor:
    return fitted.apply(torch.stack(reading.log_probs), getattr(reading, "vector", None))
