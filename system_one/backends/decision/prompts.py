"""A decision model's prompts. transformers renders and tokenises them, from the request as its caller wrote it."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from transformers import AddedToken

from system_one.prompting.states import State, as_text
from system_one.prompting.tokenizer import TOKENISING, Tokenizer
from system_one.questions.base import question_errors
from system_one.questions.options import OptionQuestion, by_name
from system_one.wording import NONE_OF_THESE


@dataclass(frozen=True)
class DecisionPrompt:
    tokens: list[int]
    marks: list[int]
    """How many tokens stand before each place at which an answer is read."""
    names: list[str]
    """Of the questions that it asks."""
    questions: list[Any]
    """As transformers describes them, with their options in the order shown."""


class DecisionPrompts:
    def __init__(self, decision_config: Any, preprocessor: Any, tokenizer: Tokenizer) -> None:
        from transformers.decision.template_utils import MARK, SPLIT
        from transformers.utils.chat_template_utils import _get_template_variables

        if decision_config.chat_template is None and not preprocessor.chat_template:
            raise ValueError("A decision model needs a decision_template.jinja or a chat template. This has neither.")
        # A config may leave that to its template, which need not do it. Other text gets the same tokens either way.
        self._config = replace(decision_config, sanitize_control_tokens=True)
        try:
            self._asks_together = "questions" in _get_template_variables(decision_config.chat_template)
        except Exception as error:  # Jinja's, which published code may not import
            raise ValueError(f"The decision model's template cannot be read: {error}.") from None
        self._tokenizer = tokenizer
        with TOKENISING:
            self._private = copy.deepcopy(preprocessor)
        self._marking = getattr(self._private, "tokenizer", self._private)
        self._marking.add_tokens([AddedToken(token, special=True, normalized=False) for token in (MARK, SPLIT)])
        # transformers looks for those two in it at each request, and the whole vocabulary is slow to build.
        self._marking.get_vocab = self._marking.get_added_vocab().copy
        template = str(decision_config.chat_template or preprocessor.chat_template)
        self._controls = {
            token_id: token.content
            for token_id, token in self._marking.added_tokens_decoder.items()
            if (token.special or (token.content.strip() and token.content in template))
            and token_id != self._marking.unk_token_id
        }
        signs = {sign for token in self._controls.values() for sign in re.findall(r"\W", token)[:1]}
        self._without_signs = {ord(sign): f"u{ord(sign):x}" for sign in signs}
        self.label_tokens = lru_cache(maxsize=256)(self._label_tokens)

    def for_request(
        self, state: State, questions: Mapping[str, OptionQuestion], set_size: int | None
    ) -> Iterator[DecisionPrompt]:
        """Each is made when it is asked for, so that a request past its limit is refused early."""
        with question_errors(next(iter(questions))):
            self._tokenizer.refuse_if_huge(len(state.text))
        value = state.text if state.given is None else state.given
        for names in self._groups(questions, set_size):
            with question_errors(names[0]):
                prompt = self._prompt(value, {name: questions[name] for name in names})
            yield prompt

    def text(self, prompt: DecisionPrompt) -> str:
        return self._tokenizer.stock.decode(prompt.tokens)

    def _groups(self, questions: Mapping[str, OptionQuestion], set_size: int | None) -> list[list[str]]:
        """A calibrated question has a prompt to itself, as it had when it was fitted."""
        if not self._asks_together:
            return [[name] for name in questions]
        alone = [name for name, question in questions.items() if question.spelling and question.spelling.calibrated_as]
        others = [name for name in questions if name not in alone]
        size = set_size or len(questions)
        return [[name] for name in alone] + [others[start : start + size] for start in range(0, len(others), size)]

    def _prompt(self, state: Any, questions: Mapping[str, OptionQuestion]) -> DecisionPrompt:
        asked = {_shown_name(name, question): _fields(question) for name, question in questions.items()}
        self._tokenizer.refuse_if_huge(len(as_text(asked)))
        prompt = self._render(state, asked, list(questions))
        self._tokenizer.require_room(len(prompt.tokens))
        if len(prompt.marks) < len(questions) or not all(prompt.marks):
            raise ValueError("the model's template must put a <|mark|> after each question")
        self._require_only_text(prompt, state, asked)
        return prompt

    def _render(self, state: Any, asked: dict[str, Any], names: list[str]) -> DecisionPrompt:
        try:
            with TOKENISING:
                ((inputs, shown),) = self._config.prepare_inputs({"state": state, "questions": asked}, self._private)
        except ValueError as error:
            raise ValueError(str(error).removeprefix(f"Question {next(iter(asked))!r}: ")) from None
        except Exception as error:  # a template can raise anything
            raise ValueError(f"the model's template cannot show this request: {error}") from None
        return DecisionPrompt(inputs["input_ids"][0].tolist(), inputs["marks"].tolist(), names, shown)

    def _require_only_text(self, prompt: DecisionPrompt, state: Any, asked: dict[str, Any]) -> None:
        """transformers lets a control token through if it is in a key, or if a template escapes or joins the texts.

        So the prompt must have the same ones as that of a request which could spell none.
        """
        harmless_state, harmless_questions = self._harmless(state), self._harmless(asked)
        if harmless_state == state and harmless_questions == asked:
            return
        harmless = self._render(harmless_state, harmless_questions, prompt.names)
        found, own = ([token for token in each.tokens if token in self._controls] for each in (prompt, harmless))
        if found != own or len(prompt.marks) != len(harmless.marks):
            raise ValueError(
                "the request spells one of the model's control tokens, such as <|mark|>, where its template would not "
                "keep that as text. Remove it, or give the state as one text"
            )

    def _harmless(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._harmless(key): self._harmless(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._harmless, value))
        return value.translate(self._without_signs) if isinstance(value, str) else value

    def _label_tokens(self, labels: tuple[str, ...]) -> list[int]:
        from transformers.decision import label_token_ids

        with TOKENISING:
            return label_token_ids(self._marking, labels)


def _shown_name(name: str, question: OptionQuestion) -> str:
    return (question.spelling and question.spelling.calibrated_as) or name


def _fields(question: OptionQuestion) -> dict[str, Any]:
    """The question as transformers takes it."""
    if question.spelling is None:
        raise ValueError("a decision model reads a question as it is written, so give it as a mapping")
    written = json.loads(question.spelling.fields)
    criteria = written.get("criteria") or {}
    if question.type == "score":
        criteria = list(map(_content, criteria))
    else:
        criteria = {name: _content(description) for name, description in by_name(criteria).items()}
        if question.may_be_none:
            criteria[NONE_OF_THESE] = None
    return {"type": question.type, "instructions": _content(written.get("instructions")), "criteria": criteria}


def _content(value: Any) -> Any:
    """transformers takes no bare number or boolean."""
    return as_text(value) if isinstance(value, int | float) else value
