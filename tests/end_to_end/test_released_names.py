"""Programs that follow a release's manual keep working."""

from pkgutil import resolve_name

import pytest

from tests.end_to_end.interface import flags, parameters, routes
from tests.end_to_end.test_frozen import FROZEN
from tests.end_to_end.test_releases import RELEASES, read
from tests.stranger import CHECKOUT

INTERFACES = {release: read(release, "interface.txt") for release in RELEASES}
INTERFACES["0.1.0"] = (FROZEN / "interface-0.1.0.txt").read_text()
WITHDRAWN = {"SystemOne.read", "SystemOne.fill", "SystemOne.decide_each", "SlotReader"}


def broken(released):
    """The lines of a frozen interface that a program could no longer count on."""
    offered = {*flags(), *routes()}
    return [line for line in released if not (line in offered if line.startswith("$") else _still_callable(line))]


def _still_callable(line):
    name, *then = line.split()
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError):
        return False
    if not then:
        return True
    now, plain = parameters(found), [each.rstrip("=") for each in then]
    by_position = plain[: [*plain, "*"].index("*")]
    return (
        [each.rstrip("=") for each in now[: len(by_position)]] == by_position
        and all(each in now or f"{each}=" in now or "**" in now for each in then if each != "*")
        and all(each.endswith(("=", "*")) or each in then for each in now)
    )


@pytest.mark.parametrize("release", INTERFACES)
def test_every_released_function_argument_flag_and_route_is_still_there(release):
    withdrawn = [line.split()[0].partition(":")[2] or line for line in broken(INTERFACES[release].splitlines())]
    assert set(withdrawn) <= WITHDRAWN


def test_the_changelog_says_what_takes_the_place_of_each_withdrawn_name():
    changelog = (CHECKOUT / "CHANGELOG.md").read_text()
    assert [name for name in WITHDRAWN if f"`{name}`" not in changelog] == []


def test_one_that_is_gone_is_noticed():
    gone = ["system_one:unwrap", "hub_audit:verify folder", "hub_audit:verify folder_or_repo * speed="]
    gone += ["hub_audit:publish folder", "$ system_one ask --loud", "$ GET /v2"]
    assert broken(gone) == gone
