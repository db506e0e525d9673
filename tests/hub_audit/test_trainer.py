import weakref

import torch
from accelerate import PartialState

from hub_audit.training.checkpoints import Checkpoints
from hub_audit.training.trainer import run_trainer, training_arguments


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
