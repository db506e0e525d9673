"""Sizes and counts as people read and type them."""

import re

DEFAULT_SHARD_SIZE = "5GB"


def format_bytes(size: int) -> str:
    return _scaled(size, ("B", "kB", "MB", "GB", "TB"))


def format_count(count: int) -> str:
    return _scaled(count, ("", "K", "M", "B", "T"))


def parse_bytes(text: str) -> int:
    """`500MB`, `1.5 GB`, `2GiB` or a plain number of bytes."""
    parts = re.fullmatch(r"(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", text.strip().lower())
    size = int(float(parts[1]) * (1024 if parts[3] else 1000) ** " kmgt".index(parts[2] or " ")) if parts else 0
    if size < 1:
        raise ValueError(f"{text!r} is not a size. Write it like 500MB or 2GiB.")
    return size


def _scaled(number: int, units: tuple[str, ...]) -> str:
    if number < 1000:
        return f"{number}{units[0]}"
    for power, unit in enumerate(units):
        if number < 999.95 * 1000**power:
            return f"{number / 1000**power:.1f}{unit}"
    return f"{number // 1000 ** (len(units) - 1):,}{units[-1]}"
