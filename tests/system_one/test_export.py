"""An export against the model that it was made from. Exporting is slow, so the tests share a few."""

import json
import pickle
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoModelForSequenceClassification

import hub_audit
import system_one
from hub_audit.modeling.output import save_artifact
from system_one import SystemOne, SystemOneModel
from system_one.backends.encoder import EncoderBackend
from system_one.backends.registry import MODULES, backend_class
from system_one.cli import app
from system_one.questions.registry import kind_of
from tests.commands import runner
from tests.compare import assert_same
from tests.system_one.backends.test_contract import EVERY_KIND, EXAMPLES
from tests.system_one.builders import BUILDER_MODULES, BUILDERS
from tests.system_one.tiny import QUESTIONS, STATE
from tests.system_one.tiny_encoders import task_backbone, wordpiece_tokenizer

ENCODERS = [name for name in MODULES if issubclass(backend_class(name), EncoderBackend)]
STATES = [STATE, "", "card", {"from": "Ana", "body": "It never came."}, "card " * 90]
TOPIC = {"topic": {"type": "choice", "criteria": ["card", "loan"]}}
ROWS = [{"state": f"{word} {word} {word} {n}", "topic": word} for n in range(100) for word in ("card", "loan")]


@pytest.mark.parametrize("kind", ENCODERS)
def test_a_float32_export_gives_its_models_answers(kind, tmp_path):
    model = BUILDERS[kind]()
    questions = EVERY_KIND | getattr(BUILDER_MODULES[kind], "QUESTIONS", {})
    asked = {name: each for name, each in questions.items() if backend_class(kind).can_answer(kind_of(each))}
    exported = system_one.export(model, tmp_path).model
    requests = [(state, asked) for state in STATES]
    assert_same(exported.system_one_batch(requests), model.system_one_batch(requests))
    assert exported.engine.backend.tokenizer.context == model.engine.backend.tokenizer.context


def test_a_network_whose_graph_holds_for_short_rows_alone_is_refused(tmp_path):
    backbone = task_backbone(AutoModelForSequenceClassification, ["no", "yes"], num_hidden_layers=0)

    def longer_rows_count_double(module, arguments, output):
        return output * 2 if output.shape[1] > 100 else output

    backbone.bert.embeddings.register_forward_hook(longer_rows_count_double)
    with pytest.raises(ValueError, match=r"shape \[1, 512\], its graph computes something else"):
        system_one.export(SystemOneModel.from_backbone(backbone, wordpiece_tokenizer()), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def promising(tmp_path_factory):
    folder = tmp_path_factory.mktemp("promising")
    questions = TOPIC | {"taught": QUESTIONS["team"] | {"instructions": "Whose is it?", "examples": EXAMPLES}}
    system_one.calibrate(BUILDERS["embedding"](), ROWS, questions, folder, max_error=0.2, coverage=0.8, progress=False)
    return folder


@pytest.fixture(scope="module")
def rounding(promising, tmp_path_factory):
    return runner(app)("export", promising, tmp_path_factory.mktemp("int8"), "--quantize", "int8", "--json")


@pytest.fixture(scope="module")
def folder(rounding):
    return Path(json.loads(rounding.stdout)["path"])


@pytest.fixture(scope="module")
def rounded(folder):
    return system_one.load(folder)


def test_int8_moves_the_answers_a_little(promising, rounded):
    exact, near = (
        model.system_one(STATE, {"team": QUESTIONS["team"]}, calibrated=False)
        for model in (system_one.load(promising), rounded)
    )
    assert near != exact
    assert_same(near, exact, tolerance=0.02)


def test_in_int8_a_row_does_not_depend_on_the_others(rounded):
    texts = ["card loan", "loan loan", "refund card", STATE, "card"]
    together = rounded.engine.backend.embed(texts)
    alone = torch.cat([rounded.engine.backend.embed([text]) for text in texts])
    torch.testing.assert_close(together, alone, atol=1e-7, rtol=0)


def test_what_was_shown_on_exact_weights_does_not_survive_rounding(promising, rounding, rounded, folder):
    model = system_one.load(promising)
    before, after = (each.system_one("card card card 7")["answers"] for each in (model, rounded))
    assert not before["topic"]["abstained"] and "prediction_set" in before["topic"] and "taught" in before
    assert after["topic"]["abstained"] and "prediction_set" not in after["topic"] and "taught" not in after
    assert_same(after["topic"]["probabilities"], before["topic"]["probabilities"], tolerance=0.02)
    assert model.calibration.first_uses and not rounded.calibration.first_uses
    assert "A promise does not survive" in rounding.stderr and "'taught'" in rounding.stderr
    assert "model-index" in (promising / "README.md").read_text()
    assert "model-index" not in (folder / "README.md").read_text()


def test_an_export_is_calibrated_published_and_loaded_without_this_package(folder, stranger, tmp_path):
    again = system_one.calibrate(folder, ROWS, TOPIC, tmp_path, max_error=0.2, progress=False).model
    expected = again.system_one("card card card 7")
    assert not expected["answers"]["topic"]["abstained"]
    hub_audit.publish(tmp_path, "me/fast")
    code = """
        from transformers import pipeline
        result = pipeline("system-one", "me/fast", trust_remote_code=True).model.system_one("card card card 7")
    """
    assert_same(stranger.run(code), expected, tolerance=1e-7)
    changed = {change.name for change in hub_audit.diff(folder, tmp_path).files}
    assert "calibration.json" in changed and not changed & {"network.onnx", "model.safetensors"}


def test_it_is_adopted_from_its_own_code_pickled_and_saved_again(rounded, folder, tmp_path):
    remote = AutoModel.from_pretrained(folder, trust_remote_code=True)
    expected = system_one.predict(rounded, ROWS[:4], progress=False)
    assert system_one.predict(remote, ROWS[:4], progress=False) == expected
    assert system_one.predict(pickle.loads(pickle.dumps(rounded)), ROWS[:4], progress=False) == expected
    system_one.calibrate(remote, ROWS, TOPIC, tmp_path, progress=False)
    assert system_one.evaluate(tmp_path, ROWS[:20], progress=False)


def test_what_needs_the_torch_network_is_refused(rounded, folder, tmp_path):
    with pytest.raises(ValueError, match="An export cannot be trained"):
        system_one.train(folder, ROWS, TOPIC, tmp_path / "trained")
    with pytest.raises(ValueError, match="cannot be compiled"):
        rounded.compile()
    with pytest.raises(ValueError, match="'pooling' is part of this export's graph"):
        SystemOne(rounded, pooling=["cls"])
    with pytest.raises(ValueError, match="Leave out the device map"):
        system_one.load(folder, device="auto")
    with pytest.raises(ValueError, match="is an export already"):
        system_one.export(folder, tmp_path / "twice", quantize="int8")


def test_another_backend_is_refused_by_name(model, tmp_path):
    save_artifact(model, tmp_path / "causal")
    with pytest.raises(ValueError, match=r"its backend, causal, cannot be exported\. These can: .*embedding"):
        system_one.export(tmp_path / "causal", tmp_path / "out")
