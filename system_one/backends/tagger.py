"""Token classifiers, such as dslim/bert-base-NER. Each word has the tag of its first token, and tags form entities."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from transformers import MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING, AutoModelForTokenClassification

from system_one.backends.base import COMMON_SETTINGS, GENERALIST
from system_one.backends.encoder import EncoderBackend, Inputs
from system_one.backends.job import Readout
from system_one.prompting.states import State
from system_one.prompting.tokenizer import Encoded
from system_one.questions.lists import ListReading, ValueList
from system_one.questions.spans import Date, Number, SpanReading, Text
from system_one.readouts.token_spans import stretches, trimmed
from system_one.values.ranges import Span
from system_one.values.words import MARKS, UNSPACED

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint

OUTSIDE = "O"
BARE_SPACES = ("▁", "Ġ")  # of SentencePiece and of byte-level vocabularies
QA_MODEL = "deepset/tinyroberta-squad2"


@dataclass(frozen=True)
class Kind:
    """What a question may ask for: the entities with any of `labels`. Messages use the first of its `words`."""

    labels: tuple[str, ...]
    words: tuple[str, ...]
    types: tuple[str, ...] = ("text",)
    """Those of the questions that can read its values."""


COMMON_KINDS = (
    Kind(("per", "pers", "person"), ("people", "person", "individual", "who")),
    Kind(("org", "organisation", "organization"), ("organisations", "organisation", "organization")),
    Kind(("loc", "location", "gpe", "place"), ("places", "place", "location", "where")),
    Kind(("misc", "miscellaneous"), ("miscellaneous entities", "miscellaneous")),
    Kind(("fac", "facility"), ("facilities", "facility")),
    Kind(("date",), ("dates", "date", "when"), ("text", "date", "number")),
    Kind(
        ("money",),
        ("amounts of money", "amount of money", "sums of money", "sum of money", "how much money", "amount"),
        ("text", "number"),
    ),
    Kind(("percent",), ("percentages", "percentage"), ("text", "number")),
    Kind(("cardinal",), ("cardinal numbers", "cardinal number", "number"), ("text", "number")),
)
# The words that ask for nothing more than the kind.
_THE_STATE = r"(?:the|this) (?:text|message|document|sentence|passage|article|state)"
_FILLER = re.compile(
    rf"\b(?:(?:in|from) {_THE_STATE}|does {_THE_STATE} (?:name|mention|contain)|names? of|names?|named|mentioned"
    r"|what|which|is|are|a|an|the|all(?: of)?|any|every|each|that|there|here|appears?|occurs?|entity|entities"
    r"|specific|list|find|extract|give|please|s)\b"
)
_TAG = re.compile(r"([BIESLU])(?:[-_](.+))?")
_LETTERS = rf"(?:[^\W{UNSPACED}]|{MARKS})+"
_WORD = re.compile(rf"{_LETTERS}(?:(?:[-.&]|['’](?!s\b)|(?<=\d),(?=\d)){_LETTERS})*|\S")


@dataclass(frozen=True)
class Tag:
    label: str
    opens: bool = False
    closes: bool = False


@dataclass
class Word:
    token: int
    """Its first."""
    span: Span


class TaggerBackend(EncoderBackend):
    name = "tagger"
    description = "a token classifier"
    method = (
        'It finds every entity of a kind that it knows. The instructions name that kind, as "Which people are named?" '
        "does, and may ask nothing more."
    )
    answers = (Text, Number, Date, ValueList)
    reads_instructions = False
    settings_read = (*COMMON_SETTINGS, "locale")
    defaults = {"state_style": "fields"}  # noqa: RUF012

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        return checkpoint.architecture.endswith("ForTokenClassification") and _reads_plain_text(checkpoint.config)

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        if not _reads_plain_text(config):
            raise ValueError(f"A {config.model_type} model does not tag plain text.")
        is_unnamed = all(re.fullmatch(r"LABEL_\d+", str(label)) for label in config.id2label.values())
        if is_unnamed or config.num_labels < 2:
            raise ValueError(
                "This backbone is a token classifier whose labels do not say what they mark: "
                f"{', '.join(map(str, config.id2label.values()))}. Name them in its config's id2label, as O, B-PER, "
                "I-PER and so on, or wrap dslim/bert-base-NER."
            )
        return AutoModelForTokenClassification

    @classmethod
    def sample_questions(cls, config: Any) -> dict[str, Any]:
        kind = _kinds(_tags(config))[0]
        return {"entities": {"type": "text", "multiple": True, "instructions": _wording(kind)}}

    def readout(self, question: Text | ValueList, inputs: Inputs) -> Readout:
        state = inputs.state
        item = question.item if isinstance(question, ValueList) else question
        kind = self._kind_asked(item)
        row = inputs.add(state.text)
        yield
        encoded = inputs.encoded(state.text)
        logits = row.output[row.last_start : row.last_start + len(encoded.ids)]
        readings = list(self._entities(kind, logits, encoded, state))
        if item is not question:
            return ListReading((), readings)
        best = max(readings, key=lambda each: each.found, default=SpanReading((), 0.0, None))
        mentions = {each.span: item.value_at(each.span, state) for each in readings if each.span and each.found >= 0.5}
        return SpanReading((), best.found, best.span, mentions=mentions)

    def _entities(self, kind: Kind, logits: Tensor, encoded: Encoded, state: State) -> Iterator[SpanReading]:
        """Each entity of the kind, as sure as its least sure word, and the other word that came closest to being one.

        A word's odds are those of its best tag of the kind against its best other tag.
        """
        of_kind = torch.tensor([tag.label in kind.labels for tag in self._tags])
        own, chosen = logits.double().masked_fill(~of_kind, -torch.inf).max(1)
        found = (own - logits.masked_fill(of_kind, -torch.inf).amax(1)).sigmoid().tolist()
        tags = [self._tags[index] for index in chosen.tolist()]
        runs: list[list[Word]] = []
        passed_over = []
        for stretch in stretches(state, encoded.offsets):
            open_label = None
            for word in self._words(stretch, encoded, state.text):
                tag = tags[word.token]
                if found[word.token] < 0.5:
                    passed_over.append(word)
                    open_label = None
                    continue
                if tag.opens or tag.label != open_label:
                    runs.append([])
                runs[-1].append(word)
                open_label = None if tag.closes else tag.label
        if passed_over:
            runs.append([max(passed_over, key=lambda word: found[word.token])])
        for words in runs:
            span = trimmed(state, words[0].span[0], words[-1].span[1])
            if span:
                span = self.tokenizer.over_unknown_runs(state.text, span)
                yield SpanReading((), min(found[word.token] for word in words), span)

    def _words(self, tokens: range, encoded: Encoded, text: str) -> list[Word]:
        """WordPiece marks the tokens that go on with a word. Under other vocabularies the text must tell."""
        pieces = self.tokenizer.stock.convert_ids_to_tokens(list(encoded.ids[tokens.start : tokens.stop]))
        mark = getattr(self.tokenizer.stock.backend_tokenizer.model, "continuing_subword_prefix", None)
        low, high = encoded.offsets[tokens[0]][0], encoded.offsets[tokens[-1]][1]
        word_ends = [match.end() for match in _WORD.finditer(text, low, high)]
        words: list[Word] = []
        last_place = None
        for token, piece in zip(tokens, pieces, strict=True):
            start, end = encoded.offsets[token]
            opens_next_word = piece in BARE_SPACES and text[end : end + 1].strip()
            if not (text[start:end].strip() or opens_next_word):
                continue
            place = bisect_right(word_ends, start)
            goes_on = piece.startswith(mark) if mark else place == last_place
            if words and goes_on:
                words[-1].span = words[-1].span[0], end
            else:
                words.append(Word(token, (start, end)))
            last_place = place
        return words

    def _kind_asked(self, question: Text) -> Kind:
        asked = _plain(question.instructions)
        named = [kind for kind in self._kinds if _naming(kind).search(asked)]
        alone = [kind for kind in named if not _FILLER.sub("", _naming(kind).sub("", asked)).strip()]
        if not alone:
            known = {kind.labels: kind.words[0] for kind in reversed(self._kinds)}
            problem = "must name one kind, and ask nothing more" if named else "name none of its kinds"
            wording = _wording((named or self._kinds)[0])
            raise ValueError(
                f"this backbone is {self.description}, which finds every entity of a kind and cannot tell what part "
                f"each plays. The instructions {problem}. It knows {', '.join(sorted(set(known.values())))}. Ask "
                f"{wording!r}, or wrap a model that reads questions, such as {QA_MODEL}"
            )
        kind = alone[0]
        if question.type not in kind.types:
            raise ValueError(
                f"this backbone is {self.description}, and its {kind.words[0]} have no {question.type} to read. Ask "
                f"a text question, or wrap {QA_MODEL}"
            )
        if getattr(question, "unit", None):
            raise ValueError(
                f"this backbone is {self.description}, which finds amounts in any unit and cannot keep to one. Leave "
                f"out 'unit', or wrap {GENERALIST}"
            )
        return kind

    @cached_property
    def _tags(self) -> list[Tag]:
        return _tags(self.model.config)

    @cached_property
    def _kinds(self) -> list[Kind]:
        return _kinds(self._tags)


def _reads_plain_text(config: Any) -> bool:
    return type(config) in MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING and not hasattr(config, "max_2d_position_embeddings")


def _tags(config: Any) -> list[Tag]:
    """One for each logit. Only a set that has B or I tags has prefixes at all: E-MAIL may be a plain tag."""
    names = [str(config.id2label[index]) for index in range(config.num_labels)]
    matches = [_TAG.fullmatch(name) for name in names]
    has_prefixes = any(match and match[1] in "BI" for match in matches)
    tags = []
    for name, match in zip(names, matches, strict=True):
        if match and has_prefixes:
            tags.append(Tag(match[2] or "entity", opens=match[1] in "BSU", closes=match[1] in "ESLU"))
        else:
            tags.append(Tag(name))
    return tags


def _kinds(tags: Sequence[Tag]) -> list[Kind]:
    """The common kinds that the labels have, and then each label by its own name."""
    labels = list(dict.fromkeys(tag.label for tag in tags if tag.label != OUTSIDE))
    kinds = []
    types: dict[str, tuple[str, ...]] = {}
    for common in COMMON_KINDS:
        own = tuple(label for label in labels if _plain(label) in common.labels)
        if own:
            kinds.append(Kind(own, common.words, common.types))
            types |= dict.fromkeys(own, common.types)
    for label in labels:
        kinds.append(Kind((label,), (_plain(label) or label,), types.get(label, ("text", "number", "date"))))
    return kinds


def _plain(text: str) -> str:
    """Its words and signs, in lower case. A label such as PhoneNumber or WORK_OF_ART has several."""
    return " ".join(re.findall(r"[^\W_]+|[$€£¥₹%<>]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


@lru_cache(maxsize=1024)
def _naming(kind: Kind) -> re.Pattern[str]:
    """Any of its words, singular or plural. Spaces do not count: "political parties" names `politicalparty`."""
    spellings = []
    for word in kind.words:
        spellings += [word, f"{word}s", f"{word}es", re.sub("y$", "ies", word), word.replace(" of ", "s of ")]
    letters = (map(re.escape, each.replace(" ", "")) for each in sorted(spellings, key=len, reverse=True))
    return re.compile(rf"\b(?:{'|'.join(map(' ?'.join, letters))})\b")


def _wording(kind: Kind) -> str:
    return f"List the {kind.words[0]}."
