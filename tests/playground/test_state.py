"""The page's logic, without a browser."""

import hashlib
import json
import random
import zipfile

import openpyxl
import pandas
import pytest

import hub_audit
import system_one
from playground import render
from playground.examples import ASKING, WRITING, examples_for
from playground.form import Form, entries_of
from playground.jobs import Job
from playground.snippets import Call
from playground.state import PageState
from playground.uploads import MAX_ROWS
from playground.visit import Visit
from tests.playground.driving import COMPLAINT, INBOX, TEAM, TEAMS, Visitor, eventually
from tests.stranger import CHECKOUT
from tests.system_one.builders import BUILDERS

# What Gradio 6.34 stored in the browser, under release 0.2.0, for this key.
OLD_KEY = "0123456789abcdef0123456789abcdef"
AS_GRADIO_STORED_IT = (
    "/GoB3WUi9iFClvNyf6Z4Fg==:U2FsdGVkX1+0vFB6X+IVNwktAjpKET2cc4X8iVn5cIydSmDFU6Jzgh3JYn1kfdT1Z7n31FEORwLezmAAOCfpLg=="
)


@pytest.fixture
def site(new_site):
    return new_site()


def teaching(site, path=INBOX):
    return Visitor(site, "teach").upload(path).run("rank_rows")


@pytest.mark.parametrize(
    ("typed", "place", "message"),
    [
        ({"text": " "}, "text", "Type or paste a text first."),
        ({"text": "a" * 50_001}, "text", "The page takes 50,000 characters, and this is 50,001."),
        ({"q1_options": "a, b, a"}, "q1", "Question 1 has the option “a” twice."),
        ({"q2_question": " "}, "q2", "Question 2 is blank. Write what to ask."),
        ({"q2_kind": "Records"}, "q2", "Question 2 needs a field that is a text, a number or a date"),
        ({"q1_kind": "One or none", "q1_options": "a, none of these"}, "q1", "Question 1: “One or none” gives it"),
        ({"q3_question": "How much? " * 2000}, "q3", "Question 3: the prompt needs"),
    ],
)
def test_a_problem_stands_by_its_control_until_the_next_change(site, typed, place, message):
    visitor = Visitor(site).type(**typed).run("ask")
    assert list(visitor.problems) == [place]
    assert visitor.problems[place].startswith(message) and "windows=" not in visitor.problems[place]
    assert f'id="{place}-problem"' in visitor.html
    assert not visitor.type(text="Late").problems


def test_a_problem_of_the_form_shows_in_the_view_that_met_it(site):
    visitor = Visitor(site).type(q1_options="billing").upload(INBOX)
    for view, action in (("table", "answer_rows"), ("teach", "rank_rows")):
        assert "Question 1 needs two or more options" in visitor.do("show_view", view).run(action).text


def test_every_example_is_answered(site):
    visitor = Visitor(site)
    for name, example in ASKING.items():
        cards = visitor.run("show_example", name).job("ask").result.answers.cards
        assert [card.title for card in cards] == [each.question for each in example.entries]
    assert "Bring back" not in visitor.text  # nothing was typed
    for name in WRITING:
        assert visitor.run("write_example", name).job("write").result[-1].text


def test_every_draft_that_gave_way_can_be_had_back(site):
    visitor = Visitor(site).type(text="First").run("show_example", "A review").run("show_example", "A receipt")
    visitor.type(text="Second").do("remove_entry", on="q1")
    found = [visitor.do("bring_back").state["draft"] for _ in range(3)]
    assert [(each["text"], len(each["entries"])) for each in found] == [("Second", 1), ("First", 3), ("Second", 0)]


def test_a_result_is_old_only_while_its_inputs_differ(site):
    visitor = Visitor(site).run("ask")
    marks = ['"result old"' in visitor.type(text=text).html for text in ("Other", COMPLAINT)]
    assert marks == [True, False]
    assert '"result old"' not in visitor.do("add_question").html  # a blank one is not asked


def test_a_step_that_is_sent_again_does_its_work_once(site):
    visitor = teaching(site)
    before, row = visitor.state, visitor.html.split('data-do="skip" data-on="')[1].split('"')[0]
    events = [{"id": "a" * 32, "do": "label", "on": row, "value": "billing"}, {"id": "b" * 32, "do": "ask"}]
    first = visitor.send(*events).job("ask")
    visitor.state = before
    assert visitor.send(*events).job("ask") is first
    assert "1 labelled, 47 to go" in visitor.finish().text and not visitor.problems


def test_rendering_changes_nothing(site, tmp_path):
    visitor = teaching(site).type(q2_kind="Yes or no", q3_kind="Yes or no").run("ask").run("answer_rows").run("write")
    for view in site.views:
        state = PageState.model_validate(visitor.do("show_view", view).state)
        render.body(Visit(site, state, next((tmp_path / "taught").iterdir())))
        assert state.model_dump() == visitor.state


@pytest.mark.parametrize("stored", ["text", {"view": "another"}, {"jobs": {"ask": "../x"}}])
def test_a_state_that_cannot_be_read_gives_the_first_page(site, stored):
    visitor = Visitor(site)
    visitor.state = stored
    assert visitor.send().state["draft"]["text"] == COMPLAINT


def test_what_was_typed_for_another_model_is_set_aside(site, new_site, artifacts):
    visitor = Visitor(site).type(text="Mine", prompt="My <mask>")
    visitor.site = new_site(artifacts[1])
    assert (visitor.do("ask").state["view"], visitor.state["prompt"]) == ("write", "My <mask>")
    visitor.site = new_site(artifacts[0])
    assert visitor.do("bring_back").state["draft"]["text"] == "Mine"


def test_one_long_text_gives_way_between_passes_and_can_be_stopped(site, monkeypatch):
    pause, pauses = Job.pause, []

    def hanging(job):
        pause(job)
        if len(job.inputs[0]) > 1000:
            pauses.append(job)
            eventually(lambda: pause(job) or len(pauses) < 3)

    monkeypatch.setattr(Job, "pause", hanging)
    slow = Visitor(site).type(text=COMPLAINT * 100).do("ask")
    eventually(lambda: len(pauses) == 3)
    assert Visitor(site).run("ask").job("ask").result
    assert "Reading…" in slow.send().text
    assert "Stopped." in slow.do("stop", on=slow.state["jobs"]["ask"]).finish().text


def test_a_classifier_is_asked_about_its_own_labels():
    classifier = BUILDERS["classifier"]()
    for example in examples_for(classifier).values():
        (entry,) = example.entries
        assert entry.options.split(", ") == list(classifier.backbone.config.id2label.values())


def test_a_models_own_questions_are_asked_whole():
    own = {
        "team": TEAM | {"criteria": {"bills, refunds": "money", "shipping": None}},
        "age": {"type": "number", "instructions": "How old?", "range": [0, 120]},
        "logo": {"type": "box", "instructions": "Where is the logo?"},
        "items": {"type": "records", "instructions": "What?", "fields": {"n": {"type": "number", "integer": True}}},
    }
    assert Form(entries_of(own), own).questions() == own


def test_the_copied_call_pins_a_commit_and_raises_the_servers_limit():
    call = Call("tester/support", "abc123", "Late", {"team": TEAM}, tokens=50_000)
    assert "revision='abc123'" in call.python
    assert call.curl.startswith("# First: system-one serve tester/support --revision abc123 --max-tokens 100000\n")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_a_table_comes_back_in_its_own_format_with_formulas_as_text(site, model, suffix, tmp_path):
    texts = ["Where is my parcel right now?", "=1+1 is what I was billed", "Late"]
    system_one.write_table([{"n": n, "note": text} for n, text in enumerate(texts)], path := tmp_path / f"a{suffix}")
    file = Visitor(site, "table").upload(path).run("answer_rows").job("table").download
    frame = {
        ".csv": pandas.read_csv,
        ".tsv": pandas.read_table,
        ".xlsx": lambda path: pandas.read_excel(path, engine="openpyxl"),
        ".parquet": pandas.read_parquet,
    }[file.suffix](file)
    assert list(frame["note"]) == [texts[0], "'" * suffix.endswith("sv") + texts[1], texts[2]]
    expected = system_one.predict(model, list(frame["note"]), {"team": TEAM}, progress=False)
    assert list(frame["team.probability"]) == pytest.approx([row["team.probability"] for row in expected], abs=1e-4)
    assert file.suffix == suffix and (suffix != ".xlsx" or openpyxl.load_workbook(file).active["B3"].data_type == "s")


@pytest.mark.parametrize(
    ("name", "content", "message", "mended_by"),
    [
        ("broken.xlsx", b"not a workbook", "is not a whole workbook", None),
        ("long.csv", b"text\n" + b"a\n" * (MAX_ROWS + 1), f"more than {MAX_ROWS:,} rows", None),
        ("excel.csv", "text\ncafé\nthé".encode("cp1252"), "name its encoding below", {"encoding": "cp1252"}),
        ("two.csv", b"Tickets,March\nn,body\n1,Late\n2,Lost\n", "could be line", {"column": "Body"}),
    ],
    ids=["broken", "long", "encoding", "header"],
)
def test_a_bad_file_gets_a_message_and_a_way_on(site, name, content, message, mended_by, tmp_path):
    (tmp_path / name).write_bytes(content)
    visitor = Visitor(site, "table").upload(tmp_path / name)
    assert message in visitor.text and message in visitor.run("answer_rows").problems["file"]
    if mended_by:
        assert "Answered 2 of 2 rows" in visitor.type(**mended_by).run("answer_rows").text


def test_uploads_and_results_are_deleted_once_they_lie_unused(site):
    visitor = Visitor(site, "table").upload(INBOX).type(q2_kind="Yes or no", q3_kind="Yes or no").run("answer_rows")
    files = [visitor.job("table").download, site.uploads.get(visitor.state["file"]["id"]).path]
    for seconds, are_kept in ((3600, True), (0, False)):
        site.jobs.sweep(seconds)
        site.uploads.sweep(seconds)
        assert [each.exists() for each in files] == [are_kept] * 2
    assert "no longer has inbox.csv" in visitor.send().text and "The result is gone" in visitor.text


def test_the_figure_is_measured_on_random_rows_alone(site, model, tmp_path):
    """The model is right on every row but the ten that it is least sure of."""
    generator, words = random.Random(0), " ".join(TEAMS).split()
    texts = [" ".join(generator.sample(words, 6)) for _ in range(100)]
    answers = dict(zip(texts, system_one.predict(model, texts, {"team": TEAM}, progress=False), strict=True))
    hardest = sorted(texts, key=lambda text: answers[text]["team.probability"])[:10]

    def truth(text):
        return next(each for each in TEAM["criteria"] if (each == answers[text]["team.answer"]) != (text in hardest))

    system_one.write_table([{"text": text} for text in texts], tmp_path / "rows.csv")
    visitor = teaching(site, tmp_path / "rows.csv")
    shown = visitor.label(truth, 20)
    fitted = visitor.run("calibrate").job("fit").result
    accuracy = fitted.calibrated.before.overall.accuracy
    assert set(hardest) <= set(shown) and accuracy.low <= 0.9 <= accuracy.high  # of all 20, half are right
    assert f"Before: {accuracy.value:.0%} right" in visitor.text
    assert "Fitted on 20 labels and 80 rows without one" in visitor.text


def test_an_optional_choice_is_taught_with_none_among_its_labels(site):
    visitor = Visitor(site, "teach").type(q1_kind="One or none", q1_options="billing, shipping")
    visitor.upload(INBOX).run("rank_rows")
    visitor.label(lambda text: TEAMS[text].replace("technical support", "none of these"), 15)
    assert visitor.run("calibrate").job("fit").result.calibrated.model.questions["team"]["optional"]


def test_a_stopped_start_leaves_rows_to_label_and_a_stopped_fit_nothing(site, brake):
    visitor = Visitor(site, "teach").upload(INBOX).do("rank_rows")
    eventually(lambda: "3 of 48" in visitor.send().text)
    assert "0 labelled, 3 to go" in visitor.do("stop", on=visitor.state["jobs"]["rank"]).finish().text
    brake.set()
    visitor.run("rank_rows").label(TEAMS.get, 15)
    brake.clear()
    assert "Stopped." in visitor.do("calibrate").do("stop", on=visitor.state["jobs"]["fit"]).finish().text


def test_a_browser_of_release_0_2_0_finds_its_labels(site, tmp_path):
    with zipfile.ZipFile(CHECKOUT / "tests/end_to_end/frozen/0.2.0.zip") as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if name.startswith("labels/")])
    then = json.loads((tmp_path / "labels/expected.json").read_text())
    site.folder.mkdir()
    home = (tmp_path / "labels/visitor").rename(site.folder / hashlib.sha256(OLD_KEY.encode()).hexdigest()[:32])

    visitor = Visitor(site, "teach", AS_GRADIO_STORED_IT)
    assert "16 labelled, 4 to go" in visitor.text and then["rows"][-1]["text"] in visitor.text
    visitor.upload(INBOX).type(q1_question="Another?").run("rank_rows")
    old = system_one.LabelQueue(home, then["questions"])
    assert sorted(visitor.do("take_up", old.labels_file.name).label(lambda _: old.options[0], 4)) == sorted(
        then["waiting"]
    )
    saved = visitor.run("calibrate").run("save").job("save").result
    assert hub_audit.verify(saved.folder).manifest_sha256 == saved.digest


def test_damaged_labels_get_a_message_and_leave_the_other_views(site, tmp_path):
    visitor = teaching(site)
    visitor.label(TEAMS.get, 1)
    next(tmp_path.glob("taught/*/labels-*")).write_text("{")
    assert "cannot be read" in visitor.send().text
    assert visitor.do("show_view", "ask").run("ask").job("ask").result


@pytest.mark.parametrize(
    ("typed", "place", "message"),
    [
        ({"prompt": "the food was bad"}, "prompt", "There is nothing to write."),
        ({"prompt": "the <mask 2>"}, "prompt", "<mask 2> is not a gap."),
        ({"prompt": "the <mask:1-60>"}, "prompt", "On this page the model picks the length of at most 4 gaps"),
        ({"seed": "1.5"}, "seed", "A seed is a whole number"),
    ],
)
def test_write_says_what_is_wrong(site, typed, place, message):
    assert Visitor(site, "write").type(**typed).run("write").problems[place].startswith(message)
