"""What `train` reads, and what it records of that."""

import hashlib
import json
import os
import threading
from contextlib import contextmanager

import pytest

from hf_sedd import SEDDModel
from hf_sedd.corpus import read_data
from hf_sedd.data_files import hashed_file, select_files
from hub_audit import bom
from hub_audit.common.training.checkpoints import FIRST_RUN_SCHEMA
from tests.hf_sedd.texts import NEW_AND_SMALL, json_lines, letters, write_files
from tests.loopback_hub import read_artifact, read_folder

TEXT, OTHER = letters(400, 0), letters(400, 1)
SECRET = "DB_PASSWORD=ZYXWVUTSRQ98765"


@pytest.fixture
def train(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda data, *options, out="out": cli("train", data, out, *NEW_AND_SMALL, *options)


@pytest.fixture
def cut_off(train, monkeypatch):
    def disk_full(*arguments):
        raise OSError("No space left on device")

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr("hf_sedd.training.run.save_trained", disk_full)
            assert "No space left" in train(*arguments).stderr

    return run


@contextmanager
def piped(text):
    """As a shell's `<(...)` gives it."""
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    os.close(writing)
    yield f"/dev/fd/{reading}"
    os.close(reading)


def as_first_format(out):
    record = json.loads((out / "checkpoints/run.json").read_text())
    for name in ("validation_sha256", "validation_tokens", "text_sha256", "vocabulary_sha256"):
        del record[name]
    (out / "checkpoints/run.json").write_text(json.dumps(record | {"schema_version": FIRST_RUN_SCHEMA}))
    (out / "checkpoints/tokens.safetensors").unlink()


def training_record(folder="out"):
    return SEDDModel.from_pretrained(folder).provenance["training"]


def test_only_a_folders_training_data_is_learnt_and_the_files_are_listed(train, tmp_path):
    others = ["README.md", "a.txt~", "prep.py", "prod.env"]
    files = {"a.txt": TEXT, "train-00000.jsonl": json_lines([{"text": OTHER}])}
    write_files(tmp_path / "data", files | dict.fromkeys(others, SECRET))
    write_files(tmp_path / "data", {"test-00000.jsonl": json_lines([{"text": SECRET}])})

    result = train("data", "--json")

    assert json.loads(result.stdout)["files"] == list(files)
    assert result.stderr.splitlines()[:3] == [
        "Read from data: a.txt, train-00000.jsonl",
        f"Left out as not data: {', '.join(others)}",
        "Left out as a test or validation split: test-00000.jsonl",
    ]
    assert not set(SECRET) & set(SEDDModel.from_pretrained("out").tokenizer.get_vocab())


@pytest.mark.parametrize(
    "name",
    "id_rsa credentials.json requirements-dev.txt LICENSE.txt sub/Readme.TXT dataset_info.json ~$rows.xlsx a.txt.bak "  # noqa: SIM905
    "prod.env.txt page.html node_modules/a/b.md mlruns/0/b.txt env/lib/top_level.txt model/vocab.txt test/b.txt "
    "ptb.valid.txt c4-validation.00001.json.gz DEV.csv eval_set.jsonl test2.txt held-out.txt".split(),
)
def test_what_is_not_training_data_is_left_out_unless_included(tmp_path, name):
    write_files(tmp_path, {"a.txt": TEXT, name: SECRET, "env/pyvenv.cfg": "", "model/tokenizer_config.json": ""})
    assert list(select_files(tmp_path, for_training=True).files) == ["a.txt"]
    assert set(select_files(tmp_path, [name], for_training=True).files) == {"a.txt", name}


def test_names_that_only_resemble_those_are_data(tmp_path):
    names = ["contest.txt", "latest/old-testament.md", "the-secret-garden.txt", "train_dev.csv", "valley.TXT.gz"]
    write_files(tmp_path, dict.fromkeys(names, TEXT))
    (tmp_path / "latest/up").symlink_to(tmp_path)
    assert list(select_files(tmp_path, for_training=True).files) == names


def test_a_folder_without_data_files_is_refused_with_the_cure(train, tmp_path):
    write_files(tmp_path / "code", {"a.py": TEXT, "sub/b.py": OTHER, "prod.env": SECRET})
    refused = train("code")
    assert (refused.exit_code, "--include" in refused.stderr, "a.py" in refused.stderr) == (2, True, True)
    assert json.loads(train("code", "--include", "*.py", "--json").stdout)["files"] == ["a.py", "sub/b.py"]


def test_evaluate_reads_a_folders_splits_and_no_other_files(cli, tmp_path):
    write_files(tmp_path, {"test.txt": "To be", "README.md": "or not"})
    result = cli("evaluate", "demo", tmp_path, "--draws", 2, "--json")
    assert (json.loads(result.stdout)["tokens"], f"Read from {tmp_path}: test.txt" in result.stderr) == (5, True)


def test_a_pipe_is_hashed_and_resumes_only_with_the_same_text(train, cut_off):
    with piped(TEXT) as pipe:
        cut_off(pipe)
    with piped(OTHER) as pipe:
        refused = train(pipe, "--resume")
    assert (refused.exit_code, "data_sha256" in refused.stderr) == (2, True)
    with piped(TEXT) as pipe:
        assert train(pipe, "--resume").exit_code == 0
    assert training_record()["data_sha256"] == hashlib.sha256(TEXT.encode()).hexdigest()


def test_a_named_pipe_of_rows_is_read_though_its_reader_starts_twice(tmp_path):
    content = json.dumps([{"text": "one"}, {"text": "two"}], indent=2)
    os.mkfifo(tmp_path / "rows.json")
    threading.Thread(target=(tmp_path / "rows.json").write_text, args=[content], daemon=True).start()
    data = read_data(select_files(tmp_path / "rows.json"))
    assert (data.corpus.texts, data.sha256) == (("one", "two"), hashlib.sha256(content.encode()).hexdigest())


def test_a_pipe_is_not_shared_out_among_processes(train, monkeypatch):
    monkeypatch.setattr("transformers.TrainingArguments.world_size", 2)
    with piped(TEXT) as pipe:
        assert "is a pipe" in train(pipe).stderr


def test_a_file_that_grows_while_it_is_read_is_refused(tmp_path):
    write_files(tmp_path, {"a.txt": TEXT})
    with pytest.raises(ValueError, match="changed while it was read"), hashed_file(tmp_path / "a.txt"):
        (tmp_path / "a.txt").write_text(TEXT + OTHER)


def test_a_run_does_not_resume_with_other_validation_text_or_another_encoding(train, cut_off, tmp_path):
    write_files(tmp_path, {"b.txt": OTHER, "c.txt": OTHER[::-1]})
    (tmp_path / "a.txt").write_bytes(b"\x80\xe9" + TEXT.encode())
    cut_off("a.txt", "--validation", "b.txt", "--encoding", "cp1252")
    assert "validation_sha256" in train("a.txt", "--validation", "c.txt", "--encoding", "cp1252", "--resume").stderr
    assert "text_sha256" in train("a.txt", "--validation", "b.txt", "--encoding", "latin-1", "--resume").stderr


def test_a_run_of_the_first_format_ends_on_the_files_that_it_began_with(train, cut_off, tmp_path):
    write_files(tmp_path / "data", {"a.txt": TEXT, "wiki_00": OTHER})
    train("data", "--include", "*", out="unbroken")
    cut_off("data", "--include", "*")
    as_first_format(tmp_path / "out")

    assert "Read from data: a.txt, wiki_00" in train("data", "--resume").stderr
    assert read_artifact(tmp_path / "out") == read_artifact(tmp_path / "unbroken")


@pytest.mark.parametrize("is_first_format", [False, True])
def test_a_run_does_not_resume_after_a_rare_character_of_its_validation_file_changed(
    train, cut_off, tmp_path, is_first_format
):
    write_files(tmp_path, {"a.txt": TEXT, "b.txt": OTHER + "~"})
    cut_off("a.txt", "--validation", "b.txt")
    if is_first_format:
        as_first_format(tmp_path / "out")
    before = read_folder(tmp_path / "out")
    write_files(tmp_path, {"b.txt": OTHER + "!"})

    refused = train("a.txt", "--validation", "b.txt", "--resume")

    assert (refused.exit_code, "vocabulary" in refused.stderr) == (2, True)
    assert read_folder(tmp_path / "out") == before


@pytest.mark.parametrize("record", ["[]", '{"schema_version": "hub_audit_training_run_v9"}'])
def test_a_run_in_an_unknown_format_is_not_resumed(train, tmp_path, record):
    write_files(tmp_path, {"a.txt": TEXT, "out/checkpoints/run.json": record})
    assert "settings are unknown" in train("a.txt", "--resume").stderr


@pytest.mark.parametrize(
    "arguments", [["layoffs/layoffs-2027.csv"], ["layoffs"], ["a.txt", "--validation", "layoffs/layoffs-2027.csv"]]
)
def test_no_name_and_no_passage_of_the_data_is_in_the_artifact(cli, train, tmp_path, arguments):
    write_files(tmp_path, {"layoffs/layoffs-2027.csv": f"text\n{TEXT}\n", "a.txt": OTHER})
    assert train(*arguments, out="layoffs-model").exit_code == 0
    (tmp_path / "a.txt").write_text(TEXT)
    tuning = ["--from", "layoffs-model", "--base-data", "layoffs", "--steps", 1, "--batch-size", 1]
    assert cli("train", "a.txt", "tuned", *tuning).exit_code == 0

    for folder in ("layoffs-model", "tuned"):
        for content in read_artifact(tmp_path / folder).values():
            assert b"layoffs" not in content and TEXT[:12].encode() not in content
    (data,) = bom("layoffs-model")["components"]
    assert data["hashes"][0]["content"] == training_record("layoffs-model")["data_sha256"]


def test_a_name_that_is_given_is_in_the_manifest_and_the_card(train, tmp_path):
    write_files(tmp_path, {"a.txt": TEXT})
    train("a.txt", "--data-name", "Random letters")
    assert training_record()["dataset"] == "Random letters"
    assert "Trained on `Random letters`, whose SHA-256" in (tmp_path / "out/README.md").read_text()
