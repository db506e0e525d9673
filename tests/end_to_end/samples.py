"""What `scripts/release.py` records of a release. `sample_checks.py` opens the samples with every later one."""

import json
import shutil
import zlib
from contextlib import chdir, contextmanager
from itertools import product
from unittest.mock import patch

from fsspec.implementations.memory import MemoryFileSystem

import hf_sedd
import system_one
from hf_sedd.cli import app as sedd_app
from hub_audit.common.training.trainer import Reporter
from hub_audit.modeling.output import save_artifact
from playground.form import entries_of
from playground.state import Draft, Message, PageState
from system_one.backends.registry import backend_class
from system_one.cli import app as system_one_app
from system_one.engine import SystemOne
from system_one.questions.registry import kind_of
from tests.commands import runner
from tests.end_to_end.families import USE_SEDD
from tests.end_to_end.interface import public_interface
from tests.end_to_end.test_unfinished_runs import interrupted_at
from tests.hf_sedd.decoders import tiny_decoder
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.tiny import tiny_model as tiny_sedd
from tests.system_one.builders import BUILDER_MODULES, BUILDERS
from tests.system_one.lakes import write_lake
from tests.system_one.multimodal import seeing_model
from tests.system_one.tickets import ASKED, tickets, unlabelled
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_backbone, tiny_model, tiny_tokenizer
from tests.system_one.tiny_encoders import embedding_model, seq2seq_model

APPS = {"hf-sedd": sedd_app, "system-one": system_one_app}

CHOICES = {name: EVERY_TYPE[name] for name in ("team", "mood", "topics")}
FIRST_USES = {
    "taught": QUESTIONS["team"] | {"examples": [{"state": "No card yet", "label": "card_arrival"}]},
    "many": {"type": "choice", "instructions": "Which?", "criteria": [f"card {number}" for number in range(30)]},
    "names": {"type": "text", "multiple": True, "instructions": "Who is named?"},
}
LONG_STATE = "Nothing happened. " * 30 + STATE
SEEING = f"""
from PIL import Image
result = model.system_one({STATE!r}, {QUESTIONS!r}, [Image.new("RGB", (40, 30), "red")])["answers"]
"""


def write_bundles(folder):
    """A folder for each distinct file of code that saving can write."""
    models = {"sedd": tiny_sedd(), "masked_lm": tiny_masked_lm(), "decoder": tiny_decoder()}
    for backend, media, trained in product(BUILDERS, ("", "-media"), ("", "-trained")):
        if trained and not backend_class(backend).learns:
            continue
        model = BUILDERS[backend](**({"trained_for": ["choice"]} if trained else {}))
        if media:
            model.processor = model.tokenizer
        models[backend + media + trained] = model
    written = set()
    for (name, model), export in product(models.items(), ("", "-export")):
        if export and isinstance(model, system_one.SystemOneModel) and not model.engine.backend.exports:
            continue
        (folder / (name + export)).mkdir()
        with patch("hub_audit.modeling.model.graphs_in", return_value=bool(export)):  # a real export takes long
            model._write_code(folder / (name + export))
        (code,) = (folder / (name + export)).iterdir()
        text = code.read_bytes()
        if text in written:
            shutil.rmtree(code.parent)
        written.add(text)


def write_samples(folder):
    """Commands run inside `folder`, so that no sample holds a path of the machine that made it."""
    with chdir(folder):
        write_rows(folder)
        write_artifacts(folder / "artifacts")
        write_killed_runs(folder)
        write_killed_distillation(folder)
        write_killed_lake(folder)
        write_labels(folder / "labels")
        write_page_state(folder / "page.json")
    (folder / "interface.txt").write_text("\n".join(public_interface()) + "\n")


def run(program, *arguments):
    result = runner(APPS[program])(*arguments)
    assert result.exit_code == 0, result.output
    return result


def write_rows(folder):
    def row(number):
        name, team = ("Ana", "Bo")[number % 2], ("card", "billing", "card_arrival")[number % 3]
        labels = {"refund": number % 4 == 0, "team": team, "who": name}
        return {"state": f"{name} paid {number} for the {team}", "labels": labels}

    (folder / "rows.jsonl").write_text("".join(json.dumps(row(number)) + "\n" for number in range(24)))
    (folder / "questions.json").write_text(json.dumps({name: EVERY_TYPE[name] for name in row(0)["labels"]}))
    (folder / "tickets.jsonl").write_text("".join(json.dumps(row) + "\n" for row in tickets(32)))
    (folder / "inbox.jsonl").write_text("".join(json.dumps(row) + "\n" for row in unlabelled(tickets(16, start=100))))
    (folder / "tickets.json").write_text(json.dumps(ASKED))
    (folder / "text.txt").write_text("".join(f"the cat sat on {'a' * number} mat. " for number in range(40)))


def asking(questions, **options):
    states = [STATE, {"subject": "Late card", "body": "Bo paid 12 on 2026-04-13."}, ""]
    if options:
        states = [LONG_STATE]
    requests = [(state, questions) for state in states]
    return f"result = [reply['answers'] for reply in model.system_one_batch({requests!r}, **{options!r})]"


def write_artifacts(folder):
    """Each has a JSON file beside it, with code that uses it and the result of that code."""
    folder.mkdir()
    plain = {"sedd": tiny_sedd, "masked_lm": tiny_masked_lm, "seeing": seeing_model, "causal": tiny_model}
    plain["decoder"] = tiny_decoder
    for name, build in plain.items():
        save_artifact(build(), folder / name)
    save_artifact(seq2seq_model(context=160, window_tokens=24), folder / "windows")

    for part in (tiny_backbone(), tiny_tokenizer()):
        part.save_pretrained("backbone")
    run("system-one", "wrap", "backbone", "artifacts/int8", "--quantize", "int8")
    shutil.rmtree("backbone")

    for backend in ("causal", "seq2seq"):
        rows = [{"state": "Hi", "questions": EVERY_TYPE | FIRST_USES}]
        system_one.calibrate(BUILDERS[backend](), rows, out=folder / f"{backend}_first_uses", progress=False)
    teams = list(QUESTIONS["team"]["criteria"])
    rows = [{"text": f"{teams[number % 3]} {number}", "team": teams[number % 3]} for number in range(300)]
    promises = {"max_error": 0.3, "coverage": 0.9, "progress": False}
    system_one.calibrate(embedding_model(), rows, {"team": CHOICES["team"]}, folder / "promise", **promises)
    system_one.calibrate(embedding_model(), rows[:30], {"team": CHOICES["team"]}, folder / "head", progress=False)

    run("hf-sedd", "train", "text.txt", "artifacts/sedd_trained", "--from", "artifacts/sedd", "--steps", 3)
    options = ("-q", "questions.json", "--epochs", 0.5, "--held-out", 0.5, "--attention", "set")
    run("system-one", "train", "artifacts/causal", "rows.jsonl", "artifacts/causal_trained", *options)

    uses = {
        **dict.fromkeys(("sedd", "sedd_trained", "masked_lm", "decoder"), USE_SEDD),
        **dict.fromkeys(("causal", "int8", "causal_trained"), asking(EVERY_TYPE)),
        **dict.fromkeys(("causal_first_uses", "seq2seq_first_uses"), asking(EVERY_TYPE | FIRST_USES)),
        "seeing": SEEING,
        "windows": asking({name: EVERY_TYPE[name] for name in ("refund", "team", "topics", "who")}, windows=True),
        "promise": asking({"team": CHOICES["team"]}),
        "head": asking(CHOICES),
    }
    for name, code in (uses | write_other_backends(folder) | write_encoders_and_exports(folder)).items():
        (folder / f"{name}.json").write_text(json.dumps({"code": code, "result": result_of(code, folder / name)}))


def write_other_backends(folder):
    """A plain artifact of each backend that has none yet, with the code that uses it."""
    uses = {}
    for name in sorted(BUILDERS.keys() - {path.name for path in folder.iterdir()}):
        model = BUILDERS[name]()
        save_artifact(model, folder / name)
        questions = EVERY_TYPE | getattr(BUILDER_MODULES[name], "QUESTIONS", {})
        can_answer = model.engine.backend.can_answer
        uses[name] = asking({key: each for key, each in questions.items() if can_answer(kind_of(each))})
    return uses


def write_encoders_and_exports(folder):
    """Float graphs alone have exact answers on every processor, so of an int8 one only the choice is kept."""
    options = ("-q", "tickets.json", "--epochs", 1, "--held-out", 0.5)
    run("system-one", "train", "artifacts/embedding", "tickets.jsonl", "artifacts/encoder_trained", *options)
    assert system_one.load(folder / "encoder_trained").backbone.config.trained_options

    team = {"team": CHOICES["team"]}
    system_one.export(folder / "promise", folder / "encoder_export", questions=team)
    system_one.export(folder / "embedding", folder / "encoder_export_int8", quantize="int8")
    system_one.export(folder / "seq2seq", folder / "seq2seq_export")
    for name in ("sedd", "masked_lm"):
        hf_sedd.export(folder / name, folder / f"{name}_export")
    return {
        "encoder_trained": asking(ASKED),
        "encoder_export": asking(team),
        "encoder_export_int8": f"result = model.system_one('billing', {team!r})['answers']['team']['choice']",
        "seq2seq_export": asking(QUESTIONS),
        **dict.fromkeys(("sedd_export", "masked_lm_export"), USE_SEDD),
    }


def installed_model(folder):
    family = json.loads((folder / "inference_metadata.json").read_text())["family"]
    if family == system_one.SystemOneModel.family:
        return system_one.SystemOneModel.from_pretrained(folder)
    return hf_sedd.load(folder)


def result_of(code, folder):
    exec(code, variables := {"model": installed_model(folder)})
    return variables["result"]


def write_killed_runs(folder):
    """`killed.json` has each command, with what its output gives when nothing interrupts it."""
    steps = ["--save-every", 2, "--batch-size", 2]
    rows = ["artifacts/causal", "rows.jsonl", "OUT", "-q", "questions.json"]
    encoder_rows = ["artifacts/embedding", "tickets.jsonl", "OUT", "-q", "tickets.json"]
    trainings = {
        "sedd_run": (["hf-sedd", "train", "text.txt", "OUT", "--from", "artifacts/sedd", "--steps", 5], USE_SEDD),
        "system_one_run": (["system-one", "train", *rows, "--epochs", 0.5, "--held-out", 0.25], asking(QUESTIONS)),
        "encoder_run": (["system-one", "train", *encoder_rows, "--epochs", 0.5, "--held-out", 0.25], asking(ASKED)),
    }
    killed = {}
    for out, (command, code) in trainings.items():
        command = [out if part == "OUT" else part for part in (*command, *steps)]
        run(*command)
        killed[out] = {"command": [*command, "--resume"], "code": code, "result": result_of(code, folder / out)}
        shutil.rmtree(out)
        with interrupted_at(Reporter, "on_step_begin", lambda self, args, state, control: state.global_step == 3):
            runner(APPS[command[0]])(*command[1:])
        assert (folder / out / "checkpoints" / "checkpoint-2").is_dir()

    for out in ("answers.jsonl", "answers.csv", "answers.parquet"):
        command = ["system-one", "batch", *(out if part == "OUT" else part for part in rows), "--chunk-rows", 8]
        command += ["--device", "cpu", "--dtype", "float32"]
        run(*command)
        (folder / out).rename(folder / f"finished-{out}")
        killed[out] = {"command": command, "finished": f"finished-{out}"}
        with interrupted_at(SystemOne, "prepare", lambda self, state, *_: "paid 16" in str(state)):
            runner(system_one_app)(*command[1:])
        assert (folder / f"{out}.progress").is_dir()
    (folder / "killed.json").write_text(json.dumps(killed))


def write_killed_distillation(folder):
    """It is killed in training. The teacher has answered every row, so rounding cannot change which it is asked."""
    command = ["system-one", "distill", "artifacts/causal", "inbox.jsonl", "distilled", "-q", "tickets.json"]
    command += ["--student", "artifacts/embedding", "--epochs", 2, "--device", "cpu"]
    run(*command)
    killed = {"command": command, "code": asking(ASKED), "result": result_of(asking(ASKED), folder / "distilled")}
    shutil.rmtree("distilled")
    with interrupted_at(Reporter, "on_step_end"):
        runner(system_one_app)(*command[1:])
    assert (folder / "distilled.progress" / "answers.jsonl").stat().st_size
    (folder / "distillation.json").write_text(json.dumps(killed))


@contextmanager
def lake_in_memory(folder):
    """A part records where its rows lie and their version, and these must be the same on every machine."""
    memory = MemoryFileSystem()
    memory.put(f"{folder}/lake/", "/frozen-lake/", recursive=True)
    try:
        with patch.object(MemoryFileSystem, "checksum", lambda self, path: zlib.crc32(self.cat_file(path))):
            yield
    finally:
        memory.rm("/frozen-lake", recursive=True)


def write_killed_lake(folder):
    """A part appears whole or not at all, so a kill leaves some of them."""
    write_lake(folder / "lake", files=3, rows=4)
    command = ["system-one", "batch", "artifacts/causal", "memory://frozen-lake", "parts", "-q", "questions.json"]
    command += ["--keep-columns", "--device", "cpu", "--dtype", "float32", "--json"]
    with lake_in_memory(folder):
        summary = json.loads(run(*command).stdout)
    shutil.copytree("parts", "finished-parts")
    min((folder / "parts").rglob("*.parquet")).unlink()
    summary |= {"parts_written": 1, "parts_kept": 2}
    (folder / "lake.json").write_text(json.dumps({"command": command, "summary": summary}))


def write_labels(folder):
    """As the playground's Teach view keeps them, for two questions."""
    texts, queue = [f"Ana paid {number}" for number in range(20)], system_one.LabelQueue(folder / "visitor")
    every_queue = []
    for name, labelled in (("refund", 5), ("team", 16)):
        questions = {name: QUESTIONS[name]}
        queue.start(questions, texts, system_one.predict(tiny_model(), texts, questions, progress=False))
        queue.skip()
        for number, text in enumerate(queue.waiting[:labelled]):
            queue.label(text, queue.options[number % len(queue.options)])
        every_queue.append(queue_contents(queue))
    kept = {"questions": queue.questions, "rows": queue.rows, "waiting": queue.waiting, "every_queue": every_queue}
    (folder / "expected.json").write_text(json.dumps(kept))


def queue_contents(queue):
    return {
        "questions": queue.questions,
        "labels": queue.labels,
        "waiting": queue.waiting,
        "drawn": sorted(queue.drawn),
    }


def write_page_state(file):
    """What a browser keeps of the playground."""
    records = {"type": "records", "instructions": "Which payments?", "fields": {"paid": EVERY_TYPE["paid"]}}
    draft = Draft(text=STATE, entries=entries_of(QUESTIONS | {"payments": records}))
    state = PageState(draft=draft, earlier_drafts=[Draft(text="Hi")], prompt="To <mask>", earlier_prompts=["Or"])
    state.messages = [Message(role="user", content="Hello")]
    file.write_text(state.model_dump_json())
