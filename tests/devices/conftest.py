import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.devices import simdev


@pytest.fixture(scope="session")
def simulated():
    """`simulated(function, *arguments)` calls a module-level function in the process that has "sim:0" and "sim:1".

    Its result, or its error, comes back. Arguments and results are pickled, so keep them to plain values.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=simdev.install) as process:
        yield lambda function, *arguments, **options: process.submit(function, *arguments, **options).result()
