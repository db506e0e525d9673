"""transformers can swap a model's layers for kernels from the Hub. They are outside the audit, so that is opt-in."""

import socket
from contextlib import suppress

import pytest
import torch
from transformers import AutoModel, PreTrainedModel, modeling_utils
from transformers.utils import is_kernels_available

from hf_sedd import wrapping as sedd_wrapping
from hf_sedd.judging import Judge
from system_one.wrapping.wrap import wrapped
from tests.end_to_end.families import FAMILIES, MASKED_LM
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.system_one.tiny import tiny_backbone, tiny_model, tiny_tokenizer


@pytest.fixture
def requests(hub, monkeypatch):
    """The addresses that this process tries to reach. None is reached."""
    addresses = []

    def refuse(*address, **_):
        addresses.append(address)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return addresses


@pytest.fixture
def cuda(monkeypatch):
    """The weights stay on the CPU, and the code that chooses kernels is told that they are on an H100."""
    choose = PreTrainedModel.set_use_kernels

    def on_cuda(model, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(PreTrainedModel, "device", torch.device("cuda:0"))
            patch.setattr(torch.cuda, "get_device_capability", lambda device=None: (9, 0))
            choose(model, *arguments)

    monkeypatch.setattr(modeling_utils, "check_and_set_device_map", lambda device_map: None)
    monkeypatch.setattr(PreTrainedModel, "set_use_kernels", on_cuda)


@pytest.fixture
def choices(monkeypatch):
    """Whether each load turned kernels on."""
    made = []
    monkeypatch.setattr(PreTrainedModel, "set_use_kernels", lambda model, on, *_: made.append(on))
    return made


@pytest.mark.parametrize("family", [*FAMILIES, MASKED_LM], ids=lambda family: family.name)
def test_a_local_artifact_loads_on_cuda_with_no_request(family, tmp_path, cuda, requests):
    family.build().save_pretrained(tmp_path)

    installed = family.installed.from_pretrained(tmp_path, device_map="cuda")
    remote = AutoModel.from_pretrained(tmp_path, trust_remote_code=True, device_map="cuda")

    assert requests == []
    assert not installed.use_kernels and not remote.use_kernels


@pytest.mark.skipif(not is_kernels_available(), reason="needs a release of kernels that this transformers accepts")
def test_kernels_that_are_asked_for_are_fetched(tmp_path, cuda, requests):
    tiny_model().save_pretrained(tmp_path)
    with suppress(Exception):  # each release fails in its own way without a network
        AutoModel.from_pretrained(tmp_path, trust_remote_code=True, device_map="cuda", use_kernels=True)
    assert requests


def test_an_explicit_choice_is_passed_on(tmp_path, choices):
    (model := tiny_model()).save_pretrained(tmp_path)
    for choice in (True, False, None):
        model.from_pretrained(tmp_path, use_kernels=choice)
    assert choices == [True, False, False]


def test_backbones_and_judges_load_without_kernels(tmp_path, choices):
    masked = tiny_masked_lm()
    for name, parts in {
        "causal": (tiny_backbone(), tiny_tokenizer()),
        "masked": (masked.backbone, masked.tokenizer),
    }.items():
        for part in parts:
            part.save_pretrained(tmp_path / name)

    wrapped(tmp_path / "causal")
    Judge(str(tmp_path / "causal"), "cpu")
    sedd_wrapping.wrapped(tmp_path / "masked")

    assert choices == [False, False, False]
