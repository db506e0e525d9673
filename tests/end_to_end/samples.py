"""What `scripts/release.py` records of a release. `test_frozen.py` opens the samples with every later one."""

import json
import shutil
from contextlib import chdir
from itertools import product

import system_one
from hf_sedd.cli import app as sedd_app
from hub_audit.common.training.trainer import Reporter
from hub_audit.modeling.output import save_artifact
from system_one.backends.registry import backend_class
from system_one.cli import app as system_one_app
from system_one.engine import SystemOne
from tests.commands import runner
from tests.end_to_end.families import USE_SEDD
from tests.end_to_end.interface import public_interface
from tests.end_to_end.test_unfinished_runs import interrupted_at
from tests.hf_sedd.decoders import tiny_decoder
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.tiny import tiny_model as tiny_sedd
from tests.system_one.builders import BUILDERS
from tests.system_one.multimodal import seeing_model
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
    for name, model in models.items():
        model.save_pretrained(folder / "saved")
        (code,) = (folder / "saved").glob("*.py")
        if code.read_bytes() not in written:
            written.add(code.read_bytes())
            (folder / name).mkdir()
            shutil.copy(code, folder / name)
        shutil.rmtree(folder / "saved")


def write_samples(folder):
    """Commands run inside `folder`, so that no sample holds a path of the machine that made it."""
    with chdir(folder):
        write_rows(folder)
        write_artifacts(folder / "artifacts")
        write_killed_runs(folder)
        write_labels(folder / "labels")
    (folder / "interface.txt").write_text("\n".join(public_interface()) + "\n")


def run(program, *arguments):
    result = runner(APPS[program])(*arguments)
    assert result.exit_code == 0, result.output


def write_rows(folder):
    def row(number):
        name, team = ("Ana", "Bo")[number % 2], ("card", "billing", "card_arrival")[number % 3]
        labels = {"refund": number % 4 == 0, "team": team, "who": name}
        return {"state": f"{name} paid {number} for the {team}", "labels": labels}

    (folder / "rows.jsonl").write_text("".join(json.dumps(row(number)) + "\n" for number in range(24)))
    (folder / "questions.json").write_text(json.dumps({name: EVERY_TYPE[name] for name in row(0)["labels"]}))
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
    save_artifact(seq2seq_model(context=96, window_tokens=24), folder / "windows")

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
    for name, code in uses.items():
        (folder / f"{name}.json").write_text(json.dumps({"code": code, "result": result_of(code, folder / name)}))


def installed_model(folder):
    from hf_sedd import MaskedLMModel, SEDDModel

    family = json.loads((folder / "inference_metadata.json").read_text())["family"]
    (kind,) = (each for each in (SEDDModel, MaskedLMModel, system_one.SystemOneModel) if each.family == family)
    return kind.from_pretrained(folder)


def result_of(code, folder):
    exec(code, variables := {"model": installed_model(folder)})
    return variables["result"]


def write_killed_runs(folder):
    """`killed.json` has each command, with what its output gives when nothing interrupts it."""
    steps = ["--save-every", 2, "--batch-size", 2]
    rows = ["artifacts/causal", "rows.jsonl", "OUT", "-q", "questions.json"]
    trainings = {
        "sedd_run": (["hf-sedd", "train", "text.txt", "OUT", "--from", "artifacts/sedd", "--steps", 5], USE_SEDD),
        "system_one_run": (["system-one", "train", *rows, "--epochs", 0.5, "--held-out", 0.25], asking(QUESTIONS)),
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


def write_labels(folder):
    """As the playground's Teach view keeps them."""
    questions, texts = {"team": QUESTIONS["team"]}, [f"Ana paid {number}" for number in range(20)]
    queue = system_one.LabelQueue(folder / "visitor")
    queue.start(questions, texts, system_one.predict(tiny_model(), texts, questions, progress=False))
    for number, text in enumerate(queue.waiting[:16]):
        queue.label(text, queue.options[number % 3])
    kept = {"questions": queue.questions, "rows": queue.rows, "waiting": queue.waiting}
    (folder / "expected.json").write_text(json.dumps(kept))
