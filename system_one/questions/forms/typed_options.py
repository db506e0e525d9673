"""Options that are typed as one text."""

import re


def split_options(typed: str) -> list[str]:
    """The options in `typed`: one on each line, or with commas between them.

    The comma in "under 1,000, more" or in "1,5 kg, 2 kg" parts nothing.
    """
    typed = typed.strip()
    if "\n" in typed:
        between = "\n"
    elif re.search(r",\s", typed):
        between = r"(?<!\d),|,(?!\d)"
    elif re.search(r"\D,|,\D", typed):
        between = r"(?<!\d),|,(?!\d{3}(?!\d))"
    else:
        between = "[,，、]"
    return [each.strip() for each in re.split(between, typed) if each.strip()]
