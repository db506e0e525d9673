"""Every benchmark runs to its end at a tiny size. The figures of random weights mean nothing, so none is checked."""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module

import pytest
import typer

import system_one
from benchmarks import backends, cluster
from hf_sedd import SEDDConfig
from system_one.cli import app
from system_one.wrapping.wrap import wrapped
from tests.commands import runner
from tests.end_to_end.benchmark_data import write_data, write_encoder_graphs
from tests.hf_sedd.masked_lms import masked_lm
from tests.stranger import CHECKOUT
from tests.system_one.builders import BUILDERS
from tests.system_one.multimodal import seeing_model
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer
from tests.system_one.tiny_encoders import sentence_encoder_folder, sentencepiece_tokenizer, seq2seq_backbone


@dataclass(frozen=True)
class Run:
    arguments: str
    """With the names of the `places` in braces."""
    ending: str
    """A pattern in its last line, where # stands for a figure."""
    constants: dict = field(default_factory=dict)
    repos: dict = field(default_factory=dict)
    """The place that stands in for each model that no option names."""
    has_targets: bool = False
    """If so it may exit with 1, as it does when it misses one."""
    needs: str | None = None
    """A package that the development environment lacks."""


def batch_in_process(folder, rows, out, *_):
    runner(app)("batch", folder / "model", folder / rows, folder / out, "-q", folder / "questions.json")
    return cluster.Cost(1, 1, 1)


def command_in_process(*arguments):
    assert runner(app)(*arguments).exit_code == 0
    return "1 CPU s"


SMALL_SEDD = partial(SEDDConfig, vocab_size=65, hidden_size=32, cond_dim=16, num_hidden_layers=1, num_attention_heads=2)
EVERYWHERE = {
    "measuring.CPU_SIDE": 32,
    "sedd.SEDDConfig": SMALL_SEDD,
    "decisions.ROUNDS": 1,
    "decisions.LONG": (32, 2),
    "decisions.SCALED": [(32, 3)],
}
RUNS = {
    "accuracy": Run("{data} --backbone {chat} --rows 2 --calibration-rows 6", "pooled over 4, calibrated +accuracy #"),
    "agreement_classifiers": Run("{data} --nli {nli} --classifier {classifier} --rows 2", "differ by at most #"),
    "agreement_decision": Run("{data} --backbone {chat} --rows 3", "largest difference #"),
    "agreement_encoders": Run("{data} --backbone {encoder} --base {encoder} --rows 2", "model2vec +cosine #"),
    "agreement_spans": Run("{data} --qa {qa} --tagger {tagger} --rows 2", "the same on # of 2 rows"),
    "backends": Run(
        "{data} --reference {seq2seq} --rows 2",
        "accuracy #",
        repos=dict.fromkeys(backends.NLI, "nli")
        | dict.fromkeys(backends.QA, "qa")
        | {backends.ENCODER: "encoder", backends.SENTIMENT: "classifier", backends.TAGGER: "tagger"},
    ),
    "boxes": Run("--pictures 4 --epochs 1 --unseen 2", "# of +# +#%"),
    "caches": Run("--prompt 4 --new-tokens 4 --block-length 2 --layers 1", "is # times as fast", {"TOKENS": 64}),
    "cases": Run("{data}/cases.jsonl --backbone {seq2seq}", "# of 1"),
    "checkpoints": Run(
        "", "# MiB above the imports", {"ROUNDS": 1, "TENSOR_ROWS": 1, "MODEL_COUNTS": (1, 2)}, has_targets=True
    ),
    "cluster": Run(
        "{data} --backbone {encoder} --files 2 --rows 2",
        "takes # times the CPU",
        {"exported": system_one.wrap, "batch": batch_in_process},  # workers take seconds to start, and have tests
    ),
    "conversion": Run("--width 32 --layers 1 --tokens 40", "# MiB above the imports"),
    "decisions": Run("--backbone {chat}", "3 questions on +32 tokens: +# read", has_targets=True),
    "diffusion_export": Run(
        "{data} --masked-lm {masked} --length 8 --steps 2 --rounds 1 --passages 2 --passage-tokens 8",
        "It moves by #% ± #%",
        {"in_int8": lambda model: model},  # three exports would take as long as all the other runs
        has_targets=True,
    ),
    "distill": Run(
        "{data} --student {encoder} --teacher {artifact} --rows 2 --training-rows 6",
        "is # times as fast",
        {"in_int8": lambda model, out: system_one.load(model)},
    ),
    "drift": Run(
        "{data} --backbone {encoder} --translator {seq2seq} --samples 2",
        "in German .*: of 2 samples, # at 2 rows",
        {"LABELLED": (2,), "SAMPLE_ROWS": (2,)},
    ),
    "embedding": Run(
        "{data} --backbone {encoder} --rows 3", "linear SVM, # labels.*: accuracy #", {"FEW": 9, "ZIPF_DRAWS": 1}
    ),
    "examples": Run("{data} {encoder} banking10 vader --rows 3 --shots 1", "vader, 1 an option +accuracy #"),
    "export": Run("{data} --backbone {encoder} --rows 2", "First answer after # s"),
    "first_use": Run("{data} --backbone {chat} --rows 10", "no data +accuracy #"),
    "gap_lengths": Run(
        "{data} --masked-lm {masked} --sentences 1",
        r"<mask:\?> +# of 1",
        {"WORDS": range(2, 99), "LENGTHS": (1,)},
    ),
    "gaps": Run("{data} --masked-lm {masked} --judge {chat} --texts 1", "threshold 0.25 +perplexity +#"),
    "gpu": Run(
        "--device cpu --dtype float32 --length 8 --steps 2 --layers 1",
        r"16 questions on 512 tokens \| # s",
        {"WIDTHS": {"vocab_size": 1000, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}},
    ),
    "int8": Run("{data} --backbone {seq2seq} --rows 2", "int8 takes # of the memory", has_targets=True),
    "languages": Run("{data} --backbone {encoder} --rows 2", "ar +accuracy #"),
    "learning_cost": Run("{data} --backbone {encoder} --rows 1", "distill, # rows: #", {"cost": command_in_process}),
    "legibility": Run("{data} --backbone {seq2seq} --rows 2", "three at once: # of 2 get no answer"),
    "document_cases": Run("--backbone {seq2seq} --rows 3", "# of 3 are met", has_targets=True),
    "span_cost": Run("--backbone {seq2seq} --rows 1 --rounds 1", "# times a yes/no", {"TOKENS": 8}),
    "documents.__main__": Run("--backbone {seq2seq} --rows 1", "# \\(# of #\\)"),
    "entities": Run("{data} --backbone {seq2seq} --rows 1", "parties +set F1 #"),
    "lists": Run("{data} --backbone {seq2seq} --rows 3", "both +set F1 #"),
    "loading": Run("", "the audit adds # hash passes"),
    "masked_lm": Run("{data} out --masked-lm {masked} --steps 2 --batch-size 2 --length 16", "That is #% lower"),
    "media": Run("--backbone {seeing}", "offloaded .* # colours and # shapes"),
    "methods": Run(
        "{data} out --steps 2 --judge {chat} --samples 4 --sampling-steps 2 --options=--length=8",
        "mdlm: # CPU s, of which following took #%",
    ),
    "multiple": Run("{data} {chat} --rows 2 --yes-no", "goemotions, multiple=yes_no: micro-F1 #"),
    "no_labels": Run(
        "{data} --student {encoder} --teacher {encoder} --self-trained --rows 2 --training-rows 6",
        "Distilled, .* accuracy #",
        {"as_teacher": lambda name, scratch: wrapped(name)},
    ),
    "optional": Run("{data} --backbone {encoder} --rows 2 --calibration-rows 15", "calibrated .* foreign rows #"),
    "peer": Run("{data} --backbone {chat} --rows 2", "Accuracy #", needs="anyjev"),
    "peers.causal": Run("{data} --backbone {chat} --rows 1 --rounds 1", "# times as fast", {"SENTENCES": 2}),
    "peers.encoder": Run(
        "{data} --backbone {encoder} --rows 3 --rounds 1",
        "ours, int8 export: # times as fast as ONNX Runtime, int8",
        {"exported": lambda model, *_: model},  # an export takes seconds, and has tests of its own
        repos={"Xenova/all-MiniLM-L6-v2": "graphs"},
    ),
    "peers.few_labels": Run("{data} --backbone {encoder} --rows 2 --steps 1", "accuracy #", needs="setfit"),
    "peers.text_to_text": Run("{data} --backbone {seq2seq} --rows 2 --rounds 1", "ours is # times"),
    "pretrained": Run(
        "--chat {chat} --seq2seq {seq2seq} --masked-lm {masked} --encoder {encoder} --language-model {chat} "
        "--large-seq2seq {seq2seq} --prompted-encoder {encoder}",
        "# of # are met",
        has_targets=True,
    ),
    "promises": Run("{data} --backbone {encoder} --fitted-rows 9 --splits 2", "coverage #", {"HELD_OUT": [20]}),
    "rows": Run("", "take # times the memory", {"SIZES": (2, 20)}),
    "sealing": Run("", "torch was imported", {"SIZES_MIB": [1], "TENSOR_MIB": 1}),
    "sedd": Run("--length 8 --steps 2", "differ by at most #", has_targets=True),
    "server": Run("{artifact} --requests 2", "Peak memory: # MiB"),
    "skipping": Run("--length 4 --steps 4 --rounds 1", "skipping # s", {"SEDDConfig": SMALL_SEDD}),
    "training": Run("{data} --backbone {chat} --rows 2 --training-rows 4", "always answering no: accuracy #"),
    "training_memory": Run("--megabytes 0.0005 --batch-size 1", "without, .* # MiB while training"),
    "windows": Run("{data} --backbone {seq2seq} --context 256 --rows 1", "20 contexts: # CPU s"),
    "zero_shot": Run("{data} --backbone {seq2seq} --peer {nli} --rows 2", "nlupp-spans +accuracy #"),
}


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarks")
    seeing, masked = seeing_model(), masked_lm()
    masked[0].config.max_position_embeddings = 512
    checkpoints = {
        "chat": (tiny_backbone(), tiny_tokenizer(pad_token="<|endoftext|>")),
        "seq2seq": (seq2seq_backbone(), sentencepiece_tokenizer()),
        "seeing": (seeing.backbone, seeing.processor),
        "masked": masked,
    }
    for name in ("nli", "classifier", "qa", "tagger"):
        model = BUILDERS[name]()
        checkpoints[name] = (model.backbone, model.tokenizer)
    for name, parts in checkpoints.items():
        for part in parts:
            part.save_pretrained(folder / name)
    sentence_encoder_folder(folder / "encoder")
    write_encoder_graphs(folder / "graphs", folder / "encoder" / "tokenizer.json")
    system_one.wrap(folder / "chat", folder / "artifact")
    write_data(folder / "data")
    return {path.name: path for path in folder.iterdir()}


@pytest.fixture
def warm_starts(stranger, monkeypatch):
    """`subprocess.run` takes each `python -m` from the fork server."""
    cold = subprocess.run

    def run(command, **options):
        if list(command[:2]) != [sys.executable, "-m"]:
            return cold(command, **options)
        process = stranger.start(*command[1:])
        assert process.wait() == 0, process.stderr
        return subprocess.CompletedProcess(command, 0, process.stdout)

    monkeypatch.setattr(subprocess, "run", run)


def test_every_benchmark_has_a_run():
    folder = CHECKOUT / "benchmarks"
    programs = (path.relative_to(folder) for path in folder.rglob("*.py") if '"__main__"' in path.read_text())
    assert {".".join(path.with_suffix("").parts) for path in programs} == RUNS.keys()


@pytest.mark.parametrize("name", RUNS)
def test_it_ends_and_prints_its_figures(name, places, hub, warm_starts, tmp_path, monkeypatch, capsys):
    run, command = RUNS[name], typer.Typer()
    command.command()(import_module(f"benchmarks.{name}").main)
    for constant, value in (EVERYWHERE | {f"{name}.{key}": value for key, value in run.constants.items()}).items():
        monkeypatch.setattr(f"benchmarks.{constant}", value)
    monkeypatch.setattr("hf_sedd.likelihood.MIN_DRAWS", 2)
    monkeypatch.chdir(tmp_path)
    for repo, place in run.repos.items():
        hub.put(repo, places[place])

    try:
        with pytest.raises(SystemExit) as ended:
            command([argument.format(**places) for argument in run.arguments.split()])
    except ModuleNotFoundError as absence:
        if run.needs and re.search(run.needs, str(absence)):
            pytest.skip(f"It ran as far as it could: {absence}")
        raise

    printed = capsys.readouterr()
    assert ended.value.code in (0, int(run.has_targets)), printed.err
    assert re.search(run.ending.replace("#", r"[-+]?\d[\d.]*"), printed.out.strip().splitlines()[-1]), printed.out
