"""One question as a scikit-learn classifier."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from system_one.api.models import Model, model_of, sharing_weights
from system_one.data.frames import is_frame
from system_one.data.held import HeldRows
from system_one.data.labels import Example, check_examples, read_examples, typed_label
from system_one.data.opening import rows_of
from system_one.evaluation.calibrate import calibrate
from system_one.fitting.observations import observe
from system_one.prompting.states import as_text
from system_one.questions.base import AnswerDict
from system_one.questions.choice import Choice
from system_one.questions.forms.any_form import LONE_NAME, as_questions
from system_one.questions.written import WrittenQuestion

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError("The classifier needs the sklearn extra: pip install 'hf-sedd[sklearn]'") from error


class SystemOneClassifier(ClassifierMixin, BaseEstimator):
    """`fit` calibrates the model on the labels, without changing its weights or the model that was given.

    `X` is texts, records or a frame, as `predict` takes them.

    Args:
        model: A loaded model, which all clones share, or an artifact's folder or Hub repo id, which each fit loads.
        question: One yes/no, choice or score, in any form that `as_questions` takes. If it is only the instructions,
            or None, the labels are the options, and booleans make it a yes/no.
        calibrate: Whether `fit` learns from the labels. Without, the answers are the model's own.
        text_column: The column of `X` that holds the state, or several.

    Attributes:
        classes_: The labels that `fit` saw, in the order of `predict_proba`'s columns.
        model_: The calibrated model, which `save_pretrained` and `push_to_hub` write as an artifact.
        questions_: What to ask it.
    """

    def __init__(
        self,
        model: Model,
        question: Any = None,
        *,
        calibrate: bool = True,
        text_column: str | Sequence[str] | None = None,
    ) -> None:
        self.model, self.question, self.calibrate, self.text_column = model, question, calibrate, text_column

    def fit(self, X: Any, y: Any) -> Self:
        """Raises a ValueError if a label is none of the question's options, or a row cannot be read."""
        check_classification_targets(y := column_or_1d(y))
        classes, indices = np.unique(y, return_inverse=True)
        self.questions_ = self._questions(classes.tolist())
        ((name, asked),) = WrittenQuestion.each(self.questions_).items()
        if not asked.question.picks_one:
            raise ValueError("A classifier takes a yes/no, a choice of one option, or a score.")
        labels = _labels(classes.tolist(), asked)
        model = sharing_weights(model_of(self.model))
        check_consistent_length(examples := self._examples(X), y)
        check_examples(model.engine.uncalibrated if self.calibrate else model.engine, examples)
        if self.calibrate:
            calibrate(
                model, [replace(each, labels={name: labels[n]}) for each, n in zip(examples, indices, strict=True)]
            )
        self._keys = [_key(label) for label in labels]
        self.classes_, self.model_ = classes, model
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes]. An option that `fit` never saw is left out, and the others share its probability."""
        return self._probabilities(self._answers(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest of `classes_` for each row. Raises a ValueError if the backbone cannot read a row."""
        answers = self._answers(X)
        for row, answer in enumerate(answers):
            if "cannot_read" in answer:
                raise ValueError(
                    f"Row {row} has no class, since the backbone cannot read the {answer['cannot_read']}. "
                    "predict_proba gives such a row even odds."
                )
        return self.classes_[self._probabilities(answers).argmax(1)]

    def _answers(self, X: Any) -> list[AnswerDict]:
        check_is_fitted(self, "model_")
        engine = self.model_.engine
        return [seen.answer(engine, engine.calibration) for seen in observe(engine, self._examples(X))]

    def _probabilities(self, answers: list[AnswerDict]) -> np.ndarray:
        (asked,) = WrittenQuestion.each(self.questions_).values()
        found = np.array(
            [[each[key] for key in self._keys] for each in map(asked.question.option_probabilities, answers)]
        )
        found += np.finfo(float).tiny
        return found / found.sum(1, keepdims=True)

    def __sklearn_clone__(self) -> Self:
        """The stock clone would copy the weights for every fold."""
        parameters = self.get_params(deep=False)
        return type(self)(parameters.pop("model"), **copy.deepcopy(parameters))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        return tags

    def _questions(self, classes: list[Any]) -> Mapping[str, Any]:
        if not isinstance(self.question, str | None):
            if len(questions := as_questions(self.question)) != 1:
                raise ValueError(f"A classifier takes one question, not {len(questions)}.")
            return questions
        if all(isinstance(label, bool) for label in classes):
            return {LONE_NAME: {"type": "noul", "instructions": self.question}}
        if not all(isinstance(label, str) for label in classes):
            raise ValueError("Labels that are numbers say nothing to the model. Give a question with its 'criteria'.")
        return {LONE_NAME: {"type": "choice", "instructions": self.question, "criteria": classes}}

    def _examples(self, X: Any) -> list[Example]:
        if isinstance(X, str):
            raise ValueError("X must hold many texts, not be one. Put it in a list.")
        if not is_frame(X) and getattr(X, "shape", ())[1:] == (1,):
            X = X[:, 0]
        rows = rows_of(X, self.questions_, {"text_column": self.text_column})
        if isinstance(rows, HeldRows):
            rows = replace(rows, all_are_features=True)
        return read_examples(rows)


def _labels(classes: list[Any], asked: WrittenQuestion) -> list[Any]:
    """Numbers that are no options count them in sorted order, as `LabelEncoder` and `cross_val_predict` do."""
    question = asked.question
    labels = [typed_label(each, question) for each in classes]
    are_codes = classes == list(range(len(asked.options))) and not all(label in asked.options for label in labels)
    if isinstance(question, Choice) and are_codes and not question.may_be_none:
        return sorted(asked.options, key=lambda key: (isinstance(asked.options[key], str), asked.options[key]))
    for given, label in zip(classes, labels, strict=True):
        if _key(label) not in asked.options or isinstance(label, bool) == question.ranks_options:
            raise ValueError(
                f"The label {given!r} is not one of the options: {', '.join(asked.option_names.values())}."
            )
    if len(set(labels)) < len(labels):
        raise ValueError(f"Two of the labels {classes} name the same option. Spell each in one way.")
    return labels


def _key(label: Any) -> str:
    return ("yes" if label else "no") if isinstance(label, bool) else as_text(label)
