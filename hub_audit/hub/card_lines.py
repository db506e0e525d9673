"""Which lines of a card were generated, and which are its author's.

A generated card ends with a ledger: a hidden comment with a short hash of each line. Any other line is a note.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

GENERATED = "generated"
"""The ledger of the lines that a template wrote."""
PUBLISHED = "published"
"""The ledger of the notes and metadata that came from a folder. The rest was written on the Hub."""

LEDGER = re.compile(r"\n?<!-- hub-audit: (generated|published)((?: [0-9a-f]{8})*) -->\n?")
FRONT_MATTER = re.compile(r"\A\s*---\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
FILES_START = "<!-- hub-audit: files -->"
FILES_END = "<!-- hub-audit: end of files -->"
FILES_SECTION = re.compile(f"{FILES_START}.*?{FILES_END}", re.DOTALL)
# A block of code is one line here, and so is a table's heading with its rule.
CARD_LINE = re.compile(r"^```.*?^```[ \t]*$|^\|[^\n]*\n\|[ :|-]+$|^[^\n]*$", re.DOTALL | re.MULTILINE)
REPO_NAME = re.compile(r"[\w.-]+/[\w.-]+")

# Cards up to 0.2.0 have no ledger. These are the hashes of the `_outline` of every line that their templates wrote.
# The last is the line on training, as `refresh` leaves it.
UNLEDGERED_LINES = """
0196911d 077192d1 0ae28b14 0f529512 10b77937 171c2ea4 1b8f21d5 1c026445 1d11f5ea 27663c06 277e7140 29f5cab9 2bcc9e2e
3a3cbe16 3b0a3851 3d7a5e14 3d829326 3f8064d7 41808b0d 4537912f 48a2e758 4b21ee74 4db39cea 51b69062 52fe54e7 539fb4f4
56dd44bd 5d0f4904 5d383088 5e995f8e 5f388fdc 6845a749 68633ee0 68d41584 6b805f63 6d011e85 71db81a7 775187fb 7dd38d9b
80311d28 80649c12 81d5629b 88ed09a0 8c83f3ed 8dc6b03d 8ea4fd2d 8f9c49e5 92ec0071 93ca77b2 9701a955 9e487924 a198d574
a259b879 a2e18e0b a30e1956 a382ae26 a6b2da7c a71859a9 a828de18 ab2d5d64 ad1bd36f aeaf6830 af9b9742 b0370674 b593e49d
b6167d30 b960fa49 ba80a79e bc06dabc bdc46083 c07c7409 c9b4dc85 cbf9bd0b ce65b468 d2462a01 d8954a63 e5f43f8a e6150f52
e83409ad ef2fb6d7 f5c7591e f9fb01d5 faf9df24 fc58e3ef da0c82df
"""


@dataclass(frozen=True)
class CardLine:
    text: str
    table_head: str = ""
    """For a row, the heading of its table."""

    @property
    def is_heading(self) -> bool:
        return self.text.startswith(("# ", "## "))

    @property
    def digest(self) -> str:
        return short_hash(_wording(self.table_head + self.text))


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def card_lines(card: str) -> list[CardLine]:
    """The card's text, without its metadata, its list of files and its ledgers."""
    body = FILES_SECTION.sub("", LEDGER.sub("\n", FRONT_MATTER.sub("", card)))
    return split_lines(body)


def split_lines(text: str) -> list[CardLine]:
    lines, table_head = [], ""
    for line in CARD_LINE.findall(text):
        if not line.startswith("|"):
            table_head = ""
        lines.append(CardLine(line, table_head))
        if line.startswith("|") and "\n" in line:
            table_head = line
    return lines


def read_ledger(card: str, kind: str) -> set[str] | None:
    for found_kind, digests in LEDGER.findall(card):
        if found_kind == kind:
            return set(digests.split())
    return None


def with_ledger(card: str, kind: str, digests: Iterable[str]) -> str:
    """In place of the one that it has, or else after the list of files."""
    card = LEDGER.sub(lambda ledger: "" if ledger[1] == kind else ledger[0], card)
    before, end, after = card.partition(FILES_END + "\n")
    return f"{before}{end}\n<!-- hub-audit: {' '.join([kind, *sorted(set(digests))])} -->\n{after}"


def as_generated(card: str) -> str:
    """The card, with a ledger of all its lines."""
    return with_ledger(card, GENERATED, (line.digest for line in card_lines(card) if line.text.strip()))


def with_rewritten_lines(card: str, before: str) -> str:
    """`card` is `before` with lines that we rewrote, which its ledger must not leave to pass for its author's."""
    ledger = read_ledger(before, GENERATED)
    rewritten = {line.digest for line in card_lines(card)} - {line.digest for line in card_lines(before)}
    if ledger is None or not rewritten:
        return card
    return with_ledger(card, GENERATED, ledger | rewritten)


def generated_lines(card: str) -> set[str]:
    """The digests of the lines that nobody has written or edited."""
    ledger = read_ledger(card, GENERATED)
    if ledger is not None:
        return ledger
    if FILES_START not in card:
        return set()
    known = set(UNLEDGERED_LINES.split())
    return {line.digest for line in card_lines(card) if short_hash(_outline(line)) in known}


def _outline(line: CardLine) -> str:
    """Without what a template filled in: names in backticks, numbers and versions."""
    text = re.sub(r"(?<!`)(`{1,2})[^`].*?\1(?:, `[^`]+`)*", "CODE", line.table_head + line.text)
    return _wording(re.sub(r"\d[^\s|]*", "0", REPO_NAME.sub("REPO", text)))


def _wording(text: str) -> str:
    """Without what publishing and formatters change: the repo's name, spaces, bullets and rules."""
    return re.sub(r"[\s*:-]", "", REPO_NAME.sub("REPO", text))
