import numpy as np
import pytest
from scipy import stats

from system_one.evaluation.metrics import measure
from system_one.prompting.states import State
from system_one.questions.outcome import Outcome
from system_one.questions.registry import parse_question


def test_the_figures_are_those_worked_by_hand():
    rows = [("a", "a", 0.95), ("a", "a", 0.91), ("a", "b", 0.65), ("b", "b", 0.61)]
    metrics = measure([Outcome(truth == pick, p, truth == pick, 1 - p, (truth, pick)) for truth, pick, p in rows])

    assert metrics.accuracy.value == 0.75
    assert metrics.f1.value == pytest.approx((4 / 5 + 2 / 3) / 2)
    assert metrics.nll.value == pytest.approx(0.22)
    assert metrics.ece.value == pytest.approx((0.07 + 0.13) / 2)
    assert [point.accuracy.value for point in metrics.coverage] == pytest.approx([1, 1, 2 / 3, 0.75, 0.75])
    wilson = stats.binomtest(3, 4).proportion_ci(method="wilson")
    assert (metrics.accuracy.low, metrics.accuracy.high) == pytest.approx(tuple(wilson), abs=1e-4)


def test_auroc_is_mann_whitneys_and_the_bootstrap_covers_the_standard_error():
    draw = np.random.default_rng(0)
    present = draw.random(400) < 0.4
    scores = (draw.random(400) + 0.3 * present).round(1)
    metrics = measure([Outcome(True, 1, True, s, found=(s, p)) for s, p in zip(scores, present, strict=True)])

    wins = stats.mannwhitneyu(scores[present], scores[~present]).statistic
    assert metrics.found_auroc.value == pytest.approx(wins / present.sum() / (~present).sum())
    assert metrics.nll.high - metrics.nll.low == pytest.approx(2 * 1.96 * stats.sem(scores), rel=0.15)


@pytest.mark.parametrize(
    ("text", "label", "correct", "overlap"),
    [
        ("Ana Li", "Ana Li", True, 1),
        ("Ana", "Ana Li", False, 2 / 3),
        (None, "Ana", False, 0),
        (None, None, True, None),
        ("Ana", None, False, None),
    ],
)
def test_a_span_is_judged_by_its_words(text, label, correct, overlap):
    question = parse_question({"type": "text", "instructions": "Who?"})
    (outcome,) = question.judge({"text": text, "found": 0.9 if text else 0.1}, label, State("Ana Li paid"))
    assert (outcome.correct, outcome.overlap) == (correct, overlap)


def test_each_true_box_is_matched_once():
    box, far = ({"top": 0, "bottom": 0.5, "left": left, "right": left + 0.2} for left in (0, 0.7))
    question = parse_question({"type": "boxes", "instructions": "Where?"})
    (outcome,) = question.judge({"boxes": [box, box], "presence": [0.9, 0.8]}, [box, far], State(""))
    assert (outcome.correct, outcome.overlap) == (False, 0.5)
