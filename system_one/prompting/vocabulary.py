"""Which words of a text a backbone cannot read, as far as its vocabulary shows.

A vocabulary is learnt from the kind of text that its backbone is trained on. One that has a script's letters and
hardly any of its words has seen that script only in passing.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from system_one.prompting.tokenizer import Piece, Tokenizer

# flan-t5 has 64 Cyrillic pieces and cannot read Russian. Multilingual BERT has 283 even for Malayalam.
FEWEST_WORD_PIECES = 100  # of two or more letters, for a script to count as read
MANY_PIECES = 1000  # of any length, as Chinese has instead
LARGE_VOCABULARY = 100_000  # English alone does not fill one
NAME_WORDS = 3
FEWEST_STRANGE_WORDS = 5  # with three, English jargon passes for another language
FAMILIAR_SHARE = 1 / 3  # of a text's letters, in words that the vocabulary has whole

OTHER_LANGUAGE = "language"
_RARE_LETTER = "\N{LINEAR B SYLLABLE B046 JE}"
_ENGLISH = ("because", "would", "their")
_WRITINGS = dict.fromkeys(("CJK", "HIRAGANA", "KATAKANA"), "Chinese or Japanese") | {"HANGUL": "Korean"}
_UNSPACED = {"CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR"}

# A text's shape has a sign for each character: a or A for a letter that is read, x or X for one that is not, and in
# scripts without spaces r and h. An accent is m, a digit 0, an unknown symbol ?, and anything else a dot or a space.
_UNREAD = re.compile("[xXh?]")
_WORD = re.compile(r"[aAxX][aAxXm]*|h[hm]*|r[rm]*|[.?]")
_RUNNING_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}(?=[.?!]*(?:\s|$))")  # not one of a list, nor part of a code


@dataclass(frozen=True)
class Coverage:
    """How much of a text is read, in words. A name counts as one, since it says little about the rest."""

    read: float = 0
    names: float = 0
    """The stretches that are not read, and are no longer than a name."""
    passages: float = 0
    """The words of the longer ones."""
    unread: frozenset[str] = frozenset()
    """The words that are not read."""
    writing: str | None = None
    """What most of those are written in."""
    symbols: frozenset[str] = frozenset()
    """The unknown characters that are no letters."""
    has_digits: bool = False


ALL_READ = Coverage(read=1)


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._shapes = tokenizer, _Shapes(self)
        self._whole_words: set[str] = set()

    def coverage(self, text: str) -> Coverage:
        by_script = ALL_READ
        if not text.isascii():
            shape = text.translate(self._shapes)
            by_script = _counted(text, shape) if _UNREAD.search(shape) else ALL_READ
        if by_script.passages <= by_script.read / 4 and self._is_other_language(text):
            return Coverage(passages=len(text.split()), writing=OTHER_LANGUAGE)
        return by_script

    @property
    def tells_languages_apart(self) -> bool:
        """Whether it is English, so that a text in Latin letters may still be one that it cannot read."""
        return self._has_english and not self._is_multilingual

    def whole_words(self) -> set[str]:
        """The lower-case words that have a piece to themselves."""
        pieces = (piece for piece in self._tokenizer.stock.get_vocab() if piece.startswith(self._word_start))
        words = (piece.removeprefix(self._word_start) for piece in pieces)
        return {word for word in words if word.isalpha() and word.islower()}

    def shape_of(self, character: str) -> str:
        category = unicodedata.category(character)
        if character.isspace():
            return " "
        if category[0] == "N":
            return "0"
        if category[0] == "M" or category in ("Lm", "Cf"):
            return "m"  # it belongs to the letter before it
        if category[0] != "L":
            return "?" if category[0] == "S" and self._lacks(character) else "."
        script = _script(character)
        is_read = self._knows(script) and not self._lacks(character)
        if script in _UNSPACED:
            return "r" if is_read else "h"
        letter = "a" if is_read else "x"
        return letter.upper() if character.isupper() else letter

    def _lacks(self, character: str) -> bool:
        if character.isascii():
            return False
        return self._tokenizer.stock.unk_token_id in self._tokenizer(Piece(character)).ids

    def _knows(self, script: str) -> bool:
        if script == "LATIN" or self._pieces["LATIN"] < MANY_PIECES:  # so small a vocabulary spells everything out
            return True
        if not self._lacks(_RARE_LETTER):
            # It falls back to bytes, in which a multilingual backbone reads many scripts that have few pieces.
            return self._is_multilingual
        return self._pieces[script] >= MANY_PIECES or self._pieces[f"{script} word"] >= FEWEST_WORD_PIECES

    def _is_other_language(self, text: str) -> bool:
        """Whether an English vocabulary has few of its words whole. Capitalised ones may be names, and do not count."""
        if len(set(text.split()) - self._whole_words) < FEWEST_STRANGE_WORDS or not self._has_english:
            return False
        words = {word for word in _RUNNING_WORD.findall(text[0].lower() + text[1:]) if word.islower()}
        self._whole_words.update(filter(self._has_whole, words - self._whole_words))
        strange = [word for word in words - self._whole_words if word.isascii() or _script(word[0]) == "LATIN"]
        if len(strange) < FEWEST_STRANGE_WORDS:
            return False
        familiar = sum(map(len, words & self._whole_words))
        return familiar < FAMILIAR_SHARE * (familiar + sum(map(len, strange))) and not self._is_multilingual

    def _has_whole(self, word: str) -> bool:
        return self._tokenizer.stock.backend_tokenizer.token_to_id(self._word_start + word) is not None

    @cached_property
    def _word_start(self) -> str:
        """What a piece that opens a word starts with."""
        last = self._tokenizer(Piece("a the")).ids[-1]
        return self._tokenizer.stock.convert_ids_to_tokens(last).removesuffix("the")

    @cached_property
    def _has_english(self) -> bool:
        return all(map(self._has_whole, _ENGLISH))

    @cached_property
    def _is_multilingual(self) -> bool:
        if len(self._tokenizer.stock) >= LARGE_VOCABULARY:
            return True
        return any(count >= MANY_PIECES for script, count in self._pieces.items() if not script.startswith("LATIN"))

    @cached_property
    def _pieces(self) -> Counter[str]:
        """How many pieces each script has, and under "SCRIPT word" how many of them have several letters."""
        stock, counts = self._tokenizer.stock, Counter[str]()
        for piece in stock.get_vocab():
            text = piece if piece.isascii() else stock.convert_tokens_to_string([piece])
            letters = "".join(filter(str.isalpha, text))
            if letters:
                script = _script(letters[0])
                counts[script] += 1
                counts[f"{script} word"] += len(letters) > 1
        return counts


class _Shapes(dict[int, str]):
    """For `str.translate`: each character's sign, found when it is first met."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def __missing__(self, code: int) -> str:
        self[code] = self._vocabulary.shape_of(chr(code))
        return self[code]


def _script(letter: str) -> str:
    if letter.isascii():
        return "LATIN"
    return unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "UNNAMED").split()[0]


def writing_of(letter: str) -> str:
    """Its script, as a `Coverage` names it."""
    script = _script(letter)
    return _WRITINGS.get(script, script.title())


def _counted(text: str, shape: str) -> Coverage:
    read, stretches, unread, symbols = 0.0, [0.0], list[str](), set[str]()
    name_goes_on = None  # after a capitalised word, whether that was read
    for match in _WORD.finditer(shape):
        signs, word = match[0].replace("m", ""), text[slice(*match.span())]
        if signs in (".", "?", "x", "X"):  # a letter on its own is a symbol, as in "α = 0.05"
            if signs == "?":
                symbols.add(word)
            if signs in ".?":
                stretches.append(0)
                name_goes_on = None
            continue
        is_read = 2 * len(_UNREAD.findall(signs)) <= len(signs)
        is_capitalised = signs.istitle() and len(signs) > 1
        weight = len(signs) / 2 if signs[0] in "hr" else 1
        if is_capitalised and name_goes_on == is_read:
            weight = 0
        name_goes_on = is_read if is_capitalised else None
        if is_read:
            read += weight
            stretches.append(0)
        else:
            stretches[-1] += weight
            unread.append(word)
    scripts = Counter(_script(letter) for word in unread for letter in word if letter.isalpha())
    writing = next((_WRITINGS.get(script, script.title()) for script, _ in scripts.most_common(1)), None)
    names = sum(0 < words <= NAME_WORDS for words in stretches)
    passages = sum(words for words in stretches if words > NAME_WORDS)
    return Coverage(read, names, passages, frozenset(unread), writing, frozenset(symbols), "0" in shape)
