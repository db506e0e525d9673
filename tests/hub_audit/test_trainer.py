import weakref

import pytest
import torch
from accelerate import PartialState

from hub_audit.common.training.checkpoints import Checkpoints
from hub_audit.common.training.trainer import run_trainer, training_arguments


class Shrinking(torch.nn.Linear):
    def forward(self, x):
        return {"loss": super().forward(x).square().mean()}


def test_the_trainer_is_freed_before_the_process_group(tmp_path, monkeypatch):
    """In the other order, processes under `accelerate launch` now and then deadlock after their last step."""
    trainers, alive = [], []
    monkeypatch.setattr("transformers.Trainer.remove_callback", lambda self, _: trainers.append(weakref.ref(self)))
    monkeypatch.setattr(PartialState, "destroy_process_group", lambda self: alive.append(trainers[0]() is not None))
    arguments = training_arguments(seed=0, save_every=10, precision="float32", max_steps=2)
    checkpoints = Checkpoints(tmp_path / "out", {}, False, False)

    run_trainer(Shrinking(1, 1), arguments, checkpoints, None, train_dataset=[{"x": torch.ones(1)}])

    assert alive == [False]


def test_several_visible_gpus_neither_replicate_the_model_nor_multiply_the_batch(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.nn.DataParallel, "__init__", lambda *_: pytest.fail("the model was replicated"))
    arguments = training_arguments(
        seed=0, save_every=10, precision="float32", max_steps=2, per_device_train_batch_size=3
    )
    model, sizes = Shrinking(1, 1), []
    model.register_forward_pre_hook(lambda _, args, inputs: sizes.append(len(inputs["x"])), with_kwargs=True)
    checkpoints = Checkpoints(tmp_path / "out", {}, False, False)

    run_trainer(model, arguments, checkpoints, None, train_dataset=[{"x": torch.ones(1)}] * 12)

    assert sizes == [3, 3]
    assert "Training on 1 of 2 GPUs" in caplog.text


def test_both_passes_of_training_go_without_cudnns_attention(tmp_path):
    arguments = training_arguments(seed=0, save_every=10, precision="float32", max_steps=1)
    model, allowed = Shrinking(1, 1), []
    model.register_forward_pre_hook(lambda *_: allowed.append(torch.backends.cuda.cudnn_sdp_enabled()))
    model.weight.register_hook(lambda _: allowed.append(torch.backends.cuda.cudnn_sdp_enabled()))
    checkpoints = Checkpoints(tmp_path / "out", {}, False, False)

    run_trainer(model, arguments, checkpoints, None, train_dataset=[{"x": torch.ones(1)}])

    assert allowed == [False, False]
