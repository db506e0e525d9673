"""Keeping another library's needless notices out of the log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_notices(logger_name: str, *phrases: str) -> Iterator[None]:
    """Drops that logger's messages which hold one of `phrases`."""

    def is_other(record: logging.LogRecord) -> bool:
        return not any(phrase in record.getMessage() for phrase in phrases)

    logger = logging.getLogger(logger_name)
    logger.addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)
