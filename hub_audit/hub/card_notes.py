"""Carry what an author wrote from one card into the next."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from huggingface_hub import RepoCard

from hub_audit.hub.card_lines import FRONT_MATTER, CardLine, card_lines, split_lines

TITLE = "# "
METADATA_ENTRY = re.compile(r"^(?=[^\s#-])", re.MULTILINE)


@dataclass
class CardSection:
    heading: str
    lines: list[CardLine] = field(default_factory=list)

    @property
    def name(self) -> str:
        """A card has one title, whatever it says."""
        return TITLE if self.heading.startswith(TITLE) else self.heading.strip()

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines).strip("\n")


def read_metadata(card: str) -> dict[str, str]:
    """Each key of the front matter, with its lines as they are written, comments included."""
    front = FRONT_MATTER.match(card)
    if front is None:
        return {}
    text = front[1]
    if text.startswith("{"):
        text = RepoCard(front[0]).data.to_yaml().removeprefix("{}") + "\n"
    entries = filter(str.strip, METADATA_ENTRY.split(text))
    return {entry.partition(":")[0].strip("\"' "): entry for entry in entries}


def with_metadata(card: str, entries: dict[str, str]) -> str:
    if entries == read_metadata(card):
        return card
    front = "".join(["---\n", *entries.values(), "---\n"]) if entries else ""
    return front + FRONT_MATTER.sub("", card)


def with_notes(card: str, old_card: str, left_behind: Collection[str]) -> str:
    """`card` with the lines of `old_card` that it lacks, each under its heading, but for the digests `left_behind`."""
    left_behind = {*left_behind, *(line.digest for line in card_lines(card) if line.text.strip())}
    front = FRONT_MATTER.match(card)
    opening = front[0] if front else ""
    sections = _sections(split_lines(card.removeprefix(opening)))
    unplaced = list(sections)
    place, changed = 0, False
    for old in _sections(card_lines(old_card)):
        notes = _notes(old.lines, left_behind)
        has_own_heading = bool(old.heading) and CardLine(old.heading).digest not in left_behind
        home = next((section for section in unplaced if section.name == old.name), None)
        if home is not None:
            unplaced.remove(home)
            place = sections.index(home) + 1
        elif notes or has_own_heading:
            home = CardSection(old.heading)
            sections.insert(place, home)
            place += 1
        else:
            continue
        if has_own_heading:
            home.heading = old.heading
        home.lines = [CardLine(home.text), CardLine(""), CardLine(notes)]
        changed = changed or has_own_heading or bool(notes)
    if not changed:
        return card
    parts = (part for section in sections for part in (section.heading, section.text))
    return opening + "\n" * bool(opening) + "\n\n".join(filter(None, parts)) + "\n"


def _sections(lines: list[CardLine]) -> list[CardSection]:
    sections = [CardSection("")]
    for line in lines:
        if line.is_heading:
            sections.append(CardSection(line.text))
        else:
            sections[-1].lines.append(line)
    return sections


def _notes(lines: list[CardLine], left_behind: Collection[str]) -> str:
    kept: list[str] = []
    table_head = ""
    for line in lines:
        if not line.text.strip():
            table_head = ""
            if kept and kept[-1]:
                kept.append("")
        elif line.digest not in left_behind:
            if line.table_head and line.table_head != table_head:  # a row that was added to a generated table
                kept.append(line.table_head)
            kept.append(line.text)
            table_head = line.table_head or line.text
    return "\n".join(kept).strip("\n")
