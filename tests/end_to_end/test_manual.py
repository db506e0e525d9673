"""Each page's snippets run in order, in a folder of their own, with tiny stand-ins on the loopback Hub."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
import torch
from transformers import (
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
)

import hf_sedd
import system_one
from hf_sedd.vocabulary import character_tokenizer
from system_one.questions.registry import KINDS
from tests.commands import runner
from tests.compare import assert_same
from tests.hf_sedd.masked_lms import masked_lm
from tests.hf_sedd.reference import FIXTURES
from tests.stranger import CHECKOUT
from tests.system_one.multimodal import noise_picture, seeing_model
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer
from tests.system_one.tiny_encoders import (
    sentence_encoder_folder,
    sentencepiece_tokenizer,
    seq2seq_backbone,
    task_backbone,
    wordpiece_tokenizer,
)

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
CHAT = "HuggingFaceTB/SmolLM2-360M-Instruct"
CLASSIFIERS = {
    "cross-encoder/nli-MiniLM2-L6-H768": ["contradiction", "entailment", "neutral"],
    "facebook/bart-large-mnli": ["contradiction", "neutral", "entailment"],
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": ["NEGATIVE", "POSITIVE"],
}
# The build, the two-process tests, the benchmarks and the protocol tests.
RUN_ELSEWHERE = ("make", "accelerate", "python", "pip", "jevcompat")


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    names = (CHAT, "HuggingFaceTB/SmolVLM-256M-Instruct", "louaaron/sedd-small", "openai-community/gpt2")
    chat, eyes, sedd, gpt2 = folders = [tmp_path_factory.mktemp("repo") for _ in names]
    seeing = seeing_model()
    for part, folder in (
        (tiny_backbone(), chat),
        (tiny_tokenizer(), chat),
        (seeing.backbone, eyes),
        (seeing.processor, eyes),
    ):
        part.save_pretrained(folder)

    config = json.loads((FIXTURES / "uniform/config.json").read_text())
    config |= {"tokens": 50257, "graph": {"type": "absorb"}, "model": config["model"] | {"length": 40}}
    (sedd / "config.json").write_text(json.dumps(config))
    weights = torch.load(FIXTURES / "uniform/pytorch_model.bin")
    wide = {name: value[torch.arange(50258) % 65] for name, value in weights.items() if len(value) == 65}
    torch.save(weights | wide, sedd / "pytorch_model.bin")
    character_tokenizer(map(chr, range(50257))).save_pretrained(gpt2)
    (gpt2 / "config.json").write_text("{}")
    flan, minilm = tmp_path_factory.mktemp("repo"), sentence_encoder_folder(tmp_path_factory.mktemp("repo"))
    for part in (seq2seq_backbone(), sentencepiece_tokenizer()):
        part.save_pretrained(flan)
    modern = tmp_path_factory.mktemp("repo")
    for part in masked_lm():
        part.save_pretrained(modern)
    encoders = {
        "answerdotai/ModernBERT-base": modern,
        "google/flan-t5-large": flan,
        "sentence-transformers/all-MiniLM-L6-v2": minilm,
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": minilm,
    }
    encoders["GSAI-ML/LLaDA-8B-Instruct"] = FIXTURES / "large/llada/hub"
    encoders["Dream-org/Dream-v0-Instruct-7B"] = FIXTURES / "large/dream/hub"
    for name, labels in CLASSIFIERS.items():
        encoders[name] = tmp_path_factory.mktemp("repo")
        for part in (task_backbone(AutoModelForSequenceClassification, labels), wordpiece_tokenizer()):
            part.save_pretrained(encoders[name])
    for name, backbone in {
        "deepset/tinyroberta-squad2": task_backbone(AutoModelForQuestionAnswering),
        "dslim/bert-base-NER": task_backbone(AutoModelForTokenClassification, ["O", "B-PER", "B-LOC"]),
    }.items():
        encoders[name] = tmp_path_factory.mktemp("repo")
        for part in (backbone, wordpiece_tokenizer()):
            part.save_pretrained(encoders[name])
    return dict(zip(names, folders, strict=True)) | encoders


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run(page, hub, stand_ins, serve, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    for name, folder in stand_ins.items():
        hub.put(name, folder)
    shutil.copytree(CHECKOUT / "examples", "examples")
    shutil.copy(FIXTURES / "training-run/checkpoints-meta/checkpoint.pth", "model.pth")
    (tmp_path / "text.txt").write_text("To be, or not to be. " * 4)
    noise_picture().save("photo.png")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL)
    code = "".join(block for _, block in blocks)
    if re.search('[ "]support', code) and "system-one wrap" not in code:
        system_one.wrap(CHAT, "support")
    if " sedd-small" in code and "hf-sedd convert" not in code:
        hf_sedd.convert("louaaron/sedd-small", "sedd-small")
    if "--judge gpt2" in code:
        shutil.copytree(stand_ins[CHAT], "gpt2")  # the loopback Hub has no repo without an owner
    monkeypatch.setattr("hf_sedd.likelihood.MIN_DRAWS", 2)

    monkeypatch.setattr("playground.page.serve", lambda *_, **__: None)  # tests/playground serves it

    url, variables = "", {}
    for language, block in blocks:
        if language == "python":
            exec(block.replace("http://127.0.0.1:8000", url), variables)
            continue
        for program, *arguments in filter(None, (shlex.split(line, comments=True) for line in block.splitlines())):
            if program == "openssl":
                subprocess.run([program, *arguments], check=True, capture_output=True)
            elif [program, *arguments[:1]] == ["system-one", "serve"]:
                url = serve(system_one.SystemOneModel.from_pretrained(arguments[1]))
            elif program not in RUN_ELSEWHERE:
                briefly = ["--steps", 2, "--batch-size", 2] if [program, arguments[0]] == ["hf-sedd", "train"] else []
                briefly += ["--samples", 4, "--length", 16] if "--judge" in arguments else []
                result = runner(import_module(f"{program.replace('-', '_')}.cli").app)(*arguments, *briefly)
                assert result.exit_code == 0, (program, arguments, result.stderr)


def test_the_example_goes_from_a_frame_to_the_hub_in_25_lines(hub, stand_ins, stranger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hub.put("google/flan-t5-large", stand_ins["google/flan-t5-large"])
    script = CHECKOUT / "examples/inbox.py"
    monkeypatch.setattr(sys, "argv", [str(script), "team/support"])

    variables = runpy.run_path(str(script))

    code = """
        from transformers import AutoModel
        model = AutoModel.from_pretrained("team/support", trust_remote_code=True)
        result = [len(model.calibration.priors), model.system_one("Late", asked)["answers"]]
    """
    expected = variables["calibrated"].model.system_one("Late", variables["Ticket"])["answers"]
    assert_same(stranger.run(code, asked=system_one.as_questions(variables["Ticket"])), [2, expected])
    assert len([line for line in script.read_text().splitlines() if line.strip()]) <= 25


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(errors="replace"), re.MULTILINE)
        assert heading in ("", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings))


def test_the_other_examples_run(hub, stand_ins, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hub.put("answerdotai/ModernBERT-base", stand_ins["answerdotai/ModernBERT-base"])
    system_one.wrap(stand_ins[CHAT], "support")
    monkeypatch.setattr(sys, "argv", ["", "support"])
    monkeypatch.setitem(KINDS, "weekday", None)  # so that the example's is taken out again
    del KINDS["weekday"]
    for script in sorted({*CHECKOUT.glob("examples/*.py")} - {CHECKOUT / "examples/inbox.py"}):
        runpy.run_path(str(script), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.count("Thank you for ") == 3 and "'type': 'weekday'" in printed
