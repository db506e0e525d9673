"""cuDNN's attention builds a plan for every new shape, so it is off during our passes, and only then."""

import pytest
import torch
from torch.backends.cuda import cudnn_sdp_enabled
from torch.nn.attention import SDPBackend, sdpa_kernel

from hf_sedd import evaluate
from hub_audit.common.attention import without_cudnn_attention
from system_one import SystemOne
from tests.devices.test_system_one import EVERY_CALL, build
from tests.hf_sedd.test_samplers import NETWORKS


@pytest.fixture
def allowed(monkeypatch):
    """Whether torch was free to choose cuDNN, at each call of its attention."""
    seen, stock = [], torch.nn.functional.scaled_dot_product_attention

    def recording(*arguments, **options):
        seen.append(cudnn_sdp_enabled())
        return stock(*arguments, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", recording)
    return seen


@pytest.mark.parametrize("network", ["scores", "masked LM"])
def test_sampling_and_the_bound_go_without_it(allowed, network):
    model = NETWORKS[network]()
    allowed.clear()
    model.generate_text("To <mask:2> be", steps=2)
    evaluate(model, "To be, or not to be", draws=2)
    assert set(allowed) == {False} and cudnn_sdp_enabled()


@pytest.mark.parametrize("call", ["packed", "convolutions", "bart", "embedding", "picture"])
def test_system_one_goes_without_it(allowed, call):
    engine = SystemOne(build(call))
    allowed.clear()
    engine.system_one_batch(EVERY_CALL[call][2])
    assert set(allowed) == {False} and cudnn_sdp_enabled()


def test_calls_that_overlap_as_threads_do_leave_it_as_it_was():
    first, second = without_cudnn_attention(), without_cudnn_attention()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert not cudnn_sdp_enabled()
    second.__exit__(None, None, None)
    assert cudnn_sdp_enabled()


@pytest.mark.parametrize("chosen", [SDPBackend.CUDNN_ATTENTION, SDPBackend.EFFICIENT_ATTENTION])
def test_a_programs_own_choice_of_kernel_stands(chosen):
    with sdpa_kernel(chosen):
        with without_cudnn_attention():
            inside = cudnn_sdp_enabled()
        assert inside == cudnn_sdp_enabled() == (chosen == SDPBackend.CUDNN_ATTENTION)
