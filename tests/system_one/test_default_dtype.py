from dataclasses import asdict, replace

import pytest
import torch
from transformers import AutoModel, pipeline

import hf_sedd
import system_one
from hub_audit.artifact.manifest import read_manifest
from hub_audit.modeling.dtypes import runs_on_cpu
from system_one import Calibration, SystemOne
from system_one.wrapping.loading import load_backbone, load_model
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.tiny import tiny_model as tiny_sedd
from tests.system_one.test_batch import ROWS, interrupt, on_third_chunk, records  # noqa: F401
from tests.system_one.test_stored_questions import SURE, TOPIC, rows
from tests.system_one.tiny import tiny_backbone, tiny_model, tiny_tokenizer
from tests.system_one.tiny_encoders import embedding_model


@pytest.fixture
def processor(monkeypatch):
    return lambda has_bfloat16: monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bfloat16)


@pytest.mark.parametrize(
    ("stored", "on_a_processor_with_bfloat16"),
    [(torch.bfloat16, torch.bfloat16), (torch.float16, torch.float32), (torch.float32, torch.float32)],
)
def test_a_cpu_keeps_bfloat16_only_if_it_has_instructions_for_it(
    processor, tmp_path, stored, on_a_processor_with_bfloat16
):
    tiny_model().to(stored).save_pretrained(tmp_path / "artifact")
    for part in (tiny_backbone().to(stored), tiny_tokenizer()):
        part.save_pretrained(tmp_path / "backbone")
    for load, folder in ((load_model, str(tmp_path / "artifact")), (load_backbone, str(tmp_path / "backbone"))):
        processor(has_bfloat16=False)
        assert load(folder, "cpu").dtype == torch.float32
        processor(has_bfloat16=True)
        assert load(folder, "cpu").dtype == on_a_processor_with_bfloat16
        assert load(folder, "cpu", "float32").dtype == torch.float32


def test_a_batch_goes_on_in_the_dtype_that_it_began_in(cli, processor, jsonl, questions_file, tmp_path, on_third_chunk):  # noqa: F811
    tiny_model().bfloat16().save_pretrained(tmp_path / "artifact")

    def batch(out, *options):
        return cli(
            "batch", tmp_path / "artifact", data, tmp_path / out, "-q", questions_file, "--chunk-rows", 2, *options
        )

    data = jsonl(ROWS)
    processor(has_bfloat16=False)
    batch("whole.jsonl")
    on_third_chunk(interrupt)
    assert batch("cut.jsonl").exit_code != 0

    processor(has_bfloat16=True)
    assert "other weights" in " ".join(batch("cut.jsonl", "--dtype", "bfloat16").stderr.split())
    assert batch("cut.jsonl").exit_code == 0
    assert records(tmp_path / "cut.jsonl") == records(tmp_path / "whole.jsonl")


def contents(folder):
    return {name: record.sha256 for name, record in read_manifest(folder).files.items()}


@pytest.mark.parametrize(
    ("build", "load", "task"),
    [
        (tiny_model, system_one.load, "system-one"),
        (tiny_sedd, hf_sedd.load, "text-generation"),
        (tiny_masked_lm, hf_sedd.load, "text-generation"),
    ],
)
def test_every_way_in_widens_alike_and_saves_what_was_stored(processor, tmp_path, build, load, task):
    processor(has_bfloat16=False)
    stored = tmp_path / "stored"
    build().bfloat16().save_pretrained(stored)
    models = [
        load(stored),
        AutoModel.from_pretrained(stored, trust_remote_code=True),
        pipeline(task, str(stored), trust_remote_code=True).model,
    ]
    assert [model.dtype for model in models] == [torch.float32] * 3
    assert AutoModel.from_pretrained(stored, trust_remote_code=True, dtype="bfloat16").dtype == torch.bfloat16

    load(stored, dtype="bfloat16").save_pretrained(tmp_path / "narrow")
    models[1].save_pretrained(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(tmp_path / "narrow")
    assert contents(tmp_path / "again")["model.safetensors"] == contents(stored)["model.safetensors"]


def test_shards_are_saved_as_stored_and_new_weights_or_a_cast_as_they_are(processor, tmp_path):
    def saved(model, name, **options):
        model.save_pretrained(tmp_path / name, **options)
        manifest = read_manifest(tmp_path / name)
        return {dtype for file in manifest.weight_files for dtype in manifest.files[file].dtypes}

    processor(has_bfloat16=False)
    assert saved(tiny_masked_lm().bfloat16(), "stored") == {"bfloat16"}
    model = hf_sedd.load(tmp_path / "stored")
    assert saved(model, "shards", max_shard_size="40KB") == {"bfloat16"}
    assert saved(hf_sedd.load(tmp_path / "shards").float(), "cast") == {"float32"}
    next(model.parameters()).data.add_(1e-5)
    assert saved(model, "trained") == {"float32"}
    assert torch.equal(next(hf_sedd.load(tmp_path / "trained").parameters()), next(model.parameters()))


@pytest.mark.parametrize(
    ("device_map", "expected"),
    [(None, True), ("cpu", True), ({"a": "cpu", "b": "disk"}, True), (0, False), ({"a": "cuda:1", "b": "cpu"}, False)],
)
def test_a_map_with_any_accelerator_computes_there(device_map, expected):
    assert runs_on_cpu(device_map) == expected


@pytest.fixture(scope="module")
def promised_in_bfloat16(tmp_path_factory):
    """Its weights are stored in float32, as they are in the folder `base` beside it."""
    folder = tmp_path_factory.mktemp("promised")
    embedding_model().save_pretrained(folder / "base")
    options = {"max_error": 0.05, "dtype": "bfloat16", "progress": False}
    system_one.calibrate(folder / "base", rows(200), {"topic": TOPIC}, folder / "out", **options)
    return folder / "out"


def test_a_calibrated_model_runs_in_its_calibrations_type_and_saves_every_digit(
    processor, promised_in_bfloat16, tmp_path, hub
):
    processor(has_bfloat16=False)
    model = AutoModel.from_pretrained(promised_in_bfloat16, trust_remote_code=True)
    reply = model.system_one(SURE)
    assert (model.dtype, reply["answers"]["topic"]["abstained"], reply.get("warnings")) == (torch.bfloat16, False, None)

    model.push_to_hub("someone/promised")
    model.save_pretrained(tmp_path)
    weights = contents(promised_in_bfloat16.with_name("base"))["model.safetensors"]
    assert contents(tmp_path)["model.safetensors"] == weights
    assert system_one.load(tmp_path).system_one(SURE) == reply


def test_a_promise_is_not_claimed_in_another_type(promised_in_bfloat16):
    model = system_one.load(promised_in_bfloat16, dtype="float32")
    reply = model.system_one(SURE)
    assert reply["answers"]["topic"]["abstained"] is True
    assert "calibrated in bfloat16, and runs in float32" in reply["warnings"][0]

    model.calibration = replace(model.calibration, dtype="float32")
    assert model.system_one(SURE)["answers"]["topic"]["abstained"] is False
    with torch.autocast("cpu", torch.bfloat16):
        assert model.system_one(SURE)["answers"]["topic"]["abstained"] is True


def test_a_promise_does_not_survive_saving_rounded_weights(promised_in_bfloat16, tmp_path):
    model = system_one.load(promised_in_bfloat16, dtype="float32")
    model.calibration = replace(model.calibration, dtype="float32")
    with pytest.warns(UserWarning, match="does not survive rounding"):
        model.bfloat16().save_pretrained(tmp_path)
    assert system_one.load(tmp_path).system_one(SURE)["answers"]["topic"]["abstained"] is True


def test_a_calibration_that_names_no_type_keeps_its_promise(promised_in_bfloat16):
    model = system_one.load(promised_in_bfloat16, dtype="float32")
    older = {key: value for key, value in asdict(model.calibration).items() if key != "dtype"} | {"version": 3}
    assert (
        SystemOne(model, calibration=Calibration.load(older)).system_one(SURE)["answers"]["topic"]["abstained"] is False
    )
