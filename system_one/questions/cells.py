"""Labels as files hold them. One means the same in every format: 3, 3.0 and "3" are one label."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def plain_number(label: Any) -> float | None:
    """The value of 3, 3.0, "3" or "3,0": the forms that one number takes in files."""
    text = str(label).strip()
    return float(text.replace(",", ".")) if re.fullmatch(r"[-+]?\d+(\.\d+|,\d\d?)?", text) else None


def literal(text: str) -> Any:
    """A list or a mapping in one cell, as JSON or pandas writes it. Any other text stays as it is."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None if text == "null" else ast.literal_eval(text)
    return text


def choice_names(questions: Mapping[str, Any]) -> set[str]:
    """What a cell that labels a choice may hold. `questions` need not have been checked."""
    choices = (each for each in questions.values() if isinstance(each, Mapping) and each.get("type") == "choice")
    return {name for each in choices for name in each.get("criteria") or () if isinstance(name, str)}
