"""No figure comes from rows that its fit has seen, no fit harms ordinary rows, and no row's file is named."""

import hashlib
import json
import random

import pytest
import torch
from huggingface_hub import ModelCard

import system_one
from hub_audit.modeling.output import save_artifact
from system_one import Calibration, LabelQueue, SystemOneModel
from system_one.data.labels import read_examples, to_example
from system_one.data.opening import rows_of
from system_one.data.requests import Row
from system_one.fitting.copies import row_key
from system_one.fitting.seen import RowFilter, with_rows
from system_one.training.recipe import Recipe
from system_one.training.splitting import split
from tests.system_one.tiny import STATE, tiny_model
from tests.system_one.tiny_encoders import embedding_model

NAMES = ["billing", "card", "loan", "refund", "when"]
ASKED = {"topic": {"type": "choice", "instructions": "What is it about?", "criteria": NAMES}}
FAST = ["--full", "--epochs", 0.1]


def texts(count, seed=0):
    draw = random.Random(seed)
    return [" ".join(draw.choices(STATE.split(), k=5)) + f" {seed} {n}" for n in range(count)]


def random_rows(count, seed=0):
    draw = random.Random(seed)
    return [{"text": text, "topic": draw.choice(NAMES)} for text in texts(count, seed)]


def calibrated(model, rows, asked=ASKED, **options):
    return system_one.calibrate(model, rows, asked, progress=False, choose_readout=False, **options)


def probabilities(model, states, asked=ASKED):
    replies = model.system_one_batch([(state, asked) for state in states])
    return torch.tensor([list(reply["answers"]["topic"]["probabilities"].values()) for reply in replies])


def card_results(folder):
    results = ModelCard.load(folder / "README.md").data.eval_results or []
    return {each.dataset_name: each.metric_value for each in results if each.metric_type == "accuracy"}


@pytest.fixture
def asked_file(tmp_path):
    (tmp_path / "asked.json").write_text(json.dumps(ASKED))
    return tmp_path / "asked.json"


@pytest.mark.parametrize("blank", ["", " ", None])
def test_a_blank_label_is_no_label_and_an_empty_list_is_one(blank):
    asked = {"topic": ASKED["topic"] | {"multiple": True}}
    labelled = [{"text": f"{name} {n}", "topic": name} for n in range(6) for name in NAMES]
    others = [{"text": f"{name} {n}", "topic": blank} for n in range(6, 24) for name in NAMES]
    alone, together = (calibrated(embedding_model(), rows, asked) for rows in (labelled, labelled + others))
    assert together.model.calibration.priors == alone.model.calibration.priors != {}
    assert together.after.overall.count == 30 * len(NAMES)
    for none in ("[]", []):
        assert read_examples(rows_of([{"text": "hi", "topic": none}], asked, {}))[0].labels == {"topic": []}
    absent = read_examples(
        rows_of([{"text": "hi", "who": blank}], {"who": {"type": "text", "instructions": "Who?"}}, {})
    )
    assert absent[0].labels == {"who": None}


@pytest.mark.parametrize("copy", [str, str.upper, lambda text: f" {text.replace(' ', '  ')}!"])
def test_copies_of_rows_with_random_labels_are_not_reported_as_learnt(copy):
    rows = random_rows(60)
    result = calibrated(embedding_model(), rows + [row | {"text": copy(row["text"])} for row in rows] * 2)
    assert result.after.overall.count == 60
    assert result.after.overall.accuracy.value < 0.4
    assert "120 of the rows are copies" in repr(result)


def test_copies_prove_no_promise():
    rows = [{"text": f"{name} {name}", "topic": name} for name in NAMES] * 100
    result = calibrated(embedding_model(), rows, max_error=0.05)
    assert result.fit.promises[0].labelled_rows == 5
    assert result.model.system_one("card card")["answers"]["topic"]["abstained"]


def test_rows_are_copies_by_their_states_and_the_content_of_their_media(tmp_path):
    def key(state, *files, instructions="Is it?"):
        media = [{"type": "image", "path": str(tmp_path / name)} for name in files]
        asked = {"q": {"type": "noul", "instructions": instructions}}
        return row_key(to_example(Row(1, state=state, questions=asked, media=media), ""))

    for name, content in {"a.png": b"one", "b.png": b"one", "c.png": b"two"}.items():
        (tmp_path / name).write_bytes(content)
    assert key(None, "a.png") == key(None, "b.png") != key(None, "c.png")
    assert key({"a": 1, "B": "x"}) == key({"b": "X", "a": "1"}) != key({"a": "x", "b": 1})
    assert key("Hi") == key("Hi", instructions="Other?")
    assert key(None) != key(None, instructions="Other?")


@pytest.mark.parametrize("by_position", [False, True])
def test_training_holds_out_no_copy_of_a_row_that_it_learns(by_position):
    examples = read_examples(rows_of(random_rows(40) * 2, ASKED, {}))
    parted = split(examples, Recipe(held_out=0.25), by_position)
    held, learnt = ({each.state for each in part} for part in (parted.held_out, parted.training))
    assert held and not held & learnt and len(held | learnt) == 40
    assert by_position or len(held) == 10


def test_the_rows_that_were_calibrated_on_never_feed_the_card(cli, jsonl, tmp_path):
    seen, out = random_rows(40), tmp_path / "out"
    model = calibrated(embedding_model(), seen, out=out).model
    before = card_results(out)
    for rows in (seen, seen[::-1], [row | {"text": row["text"].upper()} for row in seen[:9]]):
        result = cli("evaluate", out, jsonl(rows, "renamed.jsonl"), "--card")
        assert "say nothing about new rows" in result.stdout
        assert card_results(out) == before

    new = texts(40, seed=1)
    worst = probabilities(model, new).argmin(1)
    wrong = [{"text": text, "topic": NAMES[index]} for text, index in zip(new, worst, strict=True)]
    result = json.loads(cli("evaluate", out, jsonl(seen + wrong), "--dataset", "mixed", "--json").stdout)
    assert result["overall"]["accuracy"]["value"] > 0.1
    assert 30 < result["unseen"]["overall"]["count"] <= 40
    assert card_results(out) == before | {"mixed": 0}


def test_calibrating_twice_on_the_same_rows_reports_the_same():
    rows = random_rows(13)  # so few that a fold fits nothing, and the first fit would judge
    first = calibrated(embedding_model(), rows)
    assert calibrated(first.model, rows[::-1]).after.overall == first.after.overall


def test_a_questions_examples_are_not_judged():
    rows = random_rows(20)
    asked = {
        "topic": ASKED["topic"] | {"examples": [{"state": row["text"], "label": row["topic"]} for row in rows[:5]]}
    }
    assert calibrated(embedding_model(), rows, asked).after.overall.count == 15
    assert system_one.evaluate(embedding_model(), rows, asked, progress=False).unseen.overall.count == 15


def test_the_rows_that_were_trained_on_feed_no_card_calibration_or_comparison(
    cli, artifact, jsonl, asked_file, tmp_path
):
    rows, out = random_rows(20), tmp_path / "out"
    assert cli("train", artifact, jsonl(rows), out, "-q", asked_file, *FAST, "--held-out", 0).exit_code == 0
    assert list(SystemOneModel.from_pretrained(out).questions["topic"]["criteria"]) == NAMES
    assert "It is not calibrated" in (out / "README.md").read_text()
    again = jsonl(rows[::-1], "again.jsonl")

    assert "The card stays as it is" in cli("evaluate", out, again).stderr
    assert "was trained on these rows" in cli("calibrate", out, again, tmp_path / "calibrated").stderr
    assert "would flatter it" in cli("compare", again, out).stderr
    assert cli("train", out, again, tmp_path / "twice", *FAST, "--held-out", 0.5).exit_code == 0
    assert card_results(out) == card_results(tmp_path / "twice") == {}
    mixed = system_one.calibrate(out, rows + random_rows(20, seed=1), progress=False)
    assert 15 <= mixed.after.overall.count <= 20


def test_a_model_with_no_record_of_its_rows_gets_a_figure_only_on_the_users_word(cli, jsonl, asked_file, tmp_path):
    seen, model, out = jsonl(random_rows(10), "seen.jsonl"), embedding_model(), tmp_path / "out"
    model.calibration = Calibration(temperatures={"noul": 2.0})
    model.provenance = {"calibration": {"data_sha256": hashlib.sha256(seen.read_bytes()).hexdigest()}}
    save_artifact(model, out)
    cli("evaluate", out, seen, "-q", asked_file, "--card")
    assert "pass --card" in cli("evaluate", out, jsonl(random_rows(10, 1)), "-q", asked_file).stderr
    assert card_results(out) == {}
    cli("evaluate", out, jsonl(random_rows(10, 1)), "-q", asked_file, "--card")
    assert len(card_results(out)) == 1


def test_the_record_of_rows_confirms_no_guess():
    keys = [hashlib.sha256(str(n).encode()).hexdigest() for n in range(20_300)]
    record = RowFilter(with_rows([], keys[:300]))
    assert all(key in record for key in keys[:300])
    assert 1 / 40 < sum(key in record for key in keys[300:]) / 20_000 < 1 / 16
    assert (record.overlaps(keys[250:500]), record.overlaps(keys[300:])) == (True, False)


@pytest.mark.parametrize("command", ["calibrate", "train"])
def test_a_files_name_is_published_only_if_given(cli, jsonl, asked_file, tmp_path, command):
    def published(folder):
        return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file()).decode(errors="ignore")

    model = tiny_model()
    model.provenance = {"training": {"data": "layoffs-2026.csv"}, "calibration": {"data": "layoffs-2025.csv"}}
    model.calibration = Calibration.load({"seen": {}})
    save_artifact(model, tmp_path / "model")
    rows, options = jsonl(random_rows(20), "layoffs-2027.jsonl"), ["-q", asked_file, *FAST * (command == "train")]
    cli(command, tmp_path / "model", rows, tmp_path / "out", *options)
    cli("evaluate", tmp_path / "out", jsonl(random_rows(10, 1), "layoffs-2028.jsonl"))
    assert len(card_results(tmp_path / "out")) == 2
    assert "layoffs" not in published(tmp_path / "out")

    cli(command, tmp_path / "model", rows, tmp_path / "named", *options, "--dataset", "Tickets of 2027")
    for name in ("README.md", "inference_metadata.json"):
        assert "Tickets of 2027" in (tmp_path / "named" / name).read_text()


def by_answer(model, count):
    states = texts(count)
    chosen = probabilities(model, states).argmax(1).tolist()
    groups = [[state for state, index in zip(states, chosen, strict=True) if index == option] for option in range(5)]
    return sorted(groups, key=len, reverse=True)


def evenly_answered(model):
    return [state for group in by_answer(model, 400) for state in group[:4]]


@pytest.mark.parametrize("shares", [(17, 1, 1, 1), (20,), (12, 12)])
def test_unlabelled_rows_that_are_mostly_of_few_options_change_nothing(model, shares):
    states = [state for group, count in zip(by_answer(model, 200), shares, strict=False) for state in group[:count]]
    assert len(states) >= 17
    result = calibrated(model, states)
    torch.testing.assert_close(probabilities(result.model, states), probabilities(model, states))
    assert "no fit of its own" in repr(result)


def test_unlabelled_rows_that_could_be_evenly_spread_even_out_the_options(model):
    states = evenly_answered(model)
    assert probabilities(model, states).log().mean(0).std() > 0.02
    assert probabilities(calibrated(model, states).model, states).log().mean(0).std() < 1e-3


@pytest.mark.parametrize(
    ("build", "multiple"), [(tiny_model, False), (embedding_model, False), (embedding_model, True)]
)
def test_an_option_with_no_labels_keeps_its_probability(build, multiple, tmp_path):
    model, asked = build(), {"topic": ASKED["topic"] | {"multiple": multiple}}
    rows = [{"text": text, "topic": NAMES[n % 3]} for n, text in enumerate(texts(21))]
    assert "no row is labelled refund, when" in repr(calibrated(model, rows, asked, out=tmp_path))

    loaded = SystemOneModel.from_pretrained(tmp_path)
    before, after = (probabilities(each, texts(10, seed=1), asked) for each in (model, loaded))
    torch.testing.assert_close(after[:, 3:], before[:, 3:], atol=1e-4, rtol=0)
    assert (after[:, :3] - before[:, :3]).abs().max() > 0.02
    assert loaded.engine.prepare(STATE, asked, token_limit=10**6).first_use_tokens == 0


def test_rows_without_labels_do_not_undo_what_labels_taught(model):
    taught = calibrated(model, random_rows(30)).model
    states = evenly_answered(model)
    assert calibrated(taught, states).model.calibration.priors == taught.calibration.priors


def test_the_least_certain_rows_give_half_a_fit_and_no_promise_or_figure(cli, tmp_path):
    model, states, queue = embedding_model(), texts(24), LabelQueue(tmp_path / "queue")
    queue.start(ASKED, states, system_one.predict(model, states, ASKED, progress=False))
    for n, text in enumerate(queue.waiting[:20]):
        queue.label(text, NAMES[n % 5])
    picked = tmp_path / "picked.jsonl"
    picked.write_text("".join(json.dumps(row | {"picked": "least certain first"}) + "\n" for row in queue.rows))

    with pytest.raises(ValueError, match="picked for being the least certain"):
        calibrated(model, picked, None, coverage=0.8)
    half, whole = calibrated(model, picked, None, out=tmp_path / "out").model, calibrated(model, queue.rows, None).model
    plain, halfway, all_the_way = (probabilities(each, texts(5, 1)).log() for each in (model, half, whole))
    torch.testing.assert_close(halfway, ((plain + all_the_way) / 2).log_softmax(1), atol=1e-4, rtol=0)
    with pytest.raises(ValueError, match="would replace what ordinary rows taught"):
        calibrated(whole, picked, None)
    save_artifact(model, tmp_path / "plain")
    cli("evaluate", tmp_path / "plain", picked)
    assert card_results(tmp_path / "out") == card_results(tmp_path / "plain") == {}

    for text in queue.waiting:
        queue.label(text, "card")
    assert calibrated(model, queue.labels_file, None, coverage=0.8).model.calibration.promises


def test_a_few_picked_rows_among_ordinary_ones_are_fitted_and_not_judged():
    picked = [row | {"picked": "least certain first"} for row in random_rows(8, seed=1)]
    result = calibrated(embedding_model(), random_rows(30) + picked, coverage=0.8)
    assert (result.after.overall.count, result.fit.promises[0].labelled_rows) == (30, 30)
    assert [prior.strength for prior in result.model.calibration.priors.values()] == [1]


def test_changed_weights_lose_their_calibration_and_keep_the_record_of_their_training(artifact, tmp_path):
    rows = random_rows(20)
    model = system_one.train(artifact, rows, ASKED, tmp_path / "out", epochs=0.1, lora_rank=0, progress=False).model
    with torch.no_grad():
        next(model.parameters()).add_(0.01)
    with pytest.warns(UserWarning, match="weights have changed"):
        model.save_pretrained(tmp_path / "changed")
    assert SystemOneModel.from_pretrained(tmp_path / "changed").questions == {}
    assert system_one.evaluate(tmp_path / "changed", rows, ASKED, progress=False).unseen is None
