"""The Hub client's failures, as sentences with the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    LocalEntryNotFoundError,
    LocalTokenNotFoundError,
    OfflineModeIsEnabled,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
    RevisionResolutionError,
)
from huggingface_hub.utils import httpx

LOG_IN = "Run `hf auth login` or set HF_TOKEN"
UNREACHABLE = (httpx.TransportError, OfflineModeIsEnabled)


def is_outage(error: BaseException) -> bool:
    """Whether the Hub is out of reach, down or too busy, so that its failure says nothing about the repo."""
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    return isinstance(error, UNREACHABLE)


def is_not_found(error: BaseException) -> bool:
    return isinstance(error, HfHubHTTPError) and error.response.status_code == 404


@contextmanager
def unless_file_is_absent() -> Iterator[None]:
    """Swallows the answer that a file is not there. The Hub says what it did not find, and a mirror only says 404."""
    try:
        yield
    except RemoteEntryNotFoundError:
        pass
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        answer = error.__cause__ if isinstance(error, LocalEntryNotFoundError) else error
        if type(answer) is not HfHubHTTPError or not is_not_found(answer):
            raise


@contextmanager
def plain_hub_errors(repo_id: str) -> Iterator[None]:
    """Re-raises whatever the Hub client raises as an OSError that a user can act on."""
    try:
        yield
    except LocalTokenNotFoundError as error:
        raise OSError(f"No Hub token was found. {LOG_IN}.") from error
    except HfHubHTTPError as error:
        raise OSError(_explain(error, repo_id)) from error
    except (RevisionResolutionError, LocalEntryNotFoundError) as error:
        if isinstance(error.__cause__, HfHubHTTPError):
            raise OSError(_explain(error.__cause__, repo_id)) from error
        raise OSError(
            f"{repo_id} is not a folder, it is not wholly in the local cache, and the Hub is out of reach. "
            "Check the name, the connection and HF_HUB_OFFLINE."
        ) from error
    except UNREACHABLE as error:
        raise OSError(f"The connection to the Hub failed for {repo_id} ({error}). Try again.") from error


def _explain(error: HfHubHTTPError, repo_id: str) -> str:
    status = error.response.status_code
    detail = f" ({error.server_message})" if error.server_message else ""
    if isinstance(error, GatedRepoError):
        return f"{repo_id} is gated. Ask for access on its page. {LOG_IN} with the account that has it."
    if isinstance(error, RevisionNotFoundError):
        return f"{repo_id} has no such branch, tag or commit. Check the revision."
    if isinstance(error, RepositoryNotFoundError) or status == 404:
        return f"No folder or Hub repo named {repo_id} was found. Check the name. Is it private? {LOG_IN}."
    if status == 401:
        return f"The Hub did not accept the token for {repo_id}. {LOG_IN} with a valid one."
    if status == 403:  # also a full storage quota and a disabled repo, which only the Hub's words tell apart
        return f"This is not allowed on {repo_id}{detail}. Check the name and token: publishing needs write access."
    if status == 412:
        return f"Someone else pushed to {repo_id} meanwhile, so nothing was published. Look at it, then try again."
    if status == 429:
        return f"The Hub is limiting your requests for {repo_id}. Wait a few minutes, then try again."
    return f"The Hub answered {status} for {repo_id}{detail}." + (" Try again later." if status >= 500 else "")
