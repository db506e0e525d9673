import json
import re
import shlex
from functools import partial

import httpx2
import openpyxl
import pandas
import pytest
from playwright.sync_api import expect

import hf_sedd
import hub_audit
import system_one
from playground.ask import _answerable
from playground.examples import ASKING, WRITING
from playground.snippets import as_curl, as_python
from playground.uploads import MAX_MEGABYTES, MAX_ROWS
from system_one.cli import app
from tests.commands import runner
from tests.playground.conftest import Server
from tests.playground.driving import MARKUP, choose, download, field, label, press, problem, start_teaching, upload
from tests.stranger import CHECKOUT
from tests.system_one.builders import BUILDERS
from tests.system_one.multimodal import noise_picture, seeing_model
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.test_headers import CHANNELS, workbook

INBOX = CHECKOUT / "examples/inbox.csv"
TEAMS = dict(pandas.read_csv(INBOX, skiprows=1)[["body", "team"]].values)
COMPLAINT = ASKING["A complaint"].state
TEAM = {
    "type": "choice",
    "instructions": "What is the problem about?",
    "criteria": ["billing", "shipping", "technical support"],
}


def assert_marks_the_quotations(page, answers):
    """Quotations may overlap, and then are marked in pieces."""
    quoted = sorted({place for name in ("customer", "amount") for place in range(*answers[name]["span"])})
    expect(page.locator("#answers mark").first).to_be_visible()
    assert "".join(page.locator("#answers mark").all_text_contents()) == "".join(COMPLAINT[place] for place in quoted)


@pytest.fixture(scope="module")
def model(artifacts):
    return system_one.load(artifacts[0])


def test_ask_shows_the_models_answers_and_gives_a_file_that_batch_reads(server, visit, model, artifacts, tmp_path):
    page = visit(server)
    press(page, "Add a question")
    field(page, "Question 4").fill("Does the customer want a refund?")
    choose(page, "Answer", "Yes or no", 3)
    press(page, "Ask")
    expect(page.locator("section.answer")).to_have_count(4)
    page.get_by_text("Use it in a program").click()
    questions = download(page, "Download the questions", tmp_path)

    answers = model.system_one(COMPLAINT, questions)["answers"]
    assert list(answers) == ["team", "customer", "amount", "q4"]
    expect(page.locator("section.answer").first).to_contain_text(
        f"billing{answers['team']['probabilities']['billing']:.0%}"
    )
    assert_marks_the_quotations(page, answers)
    expect(page.get_by_text("model.system_one(state, questions)")).to_be_visible()
    result = runner(app)("batch", artifacts[0], CHECKOUT / "examples/tickets.csv", tmp_path / "o.csv", "-q", questions)
    assert result.exit_code == 0


def test_the_python_and_the_curl_make_the_same_call(model, artifacts, serve, capsys):  # noqa: F811
    state, questions = f"It's {MARKUP}; $(id) `id`", {"team": TEAM}
    expected = model.system_one(state, questions)["answers"]["team"]["probabilities"]
    exec(as_python(str(artifacts[0]), state, questions, False), variables := {})
    assert (variables["state"], "'choice'" in capsys.readouterr().out) == (state, True)
    _, url, _, body = shlex.split(as_curl("support", state, questions, False), comments=True)
    served = httpx2.post(url.replace("http://127.0.0.1:8000", serve(model)), json=json.loads(body), timeout=120)
    assert served.json()["answers"]["team"]["probabilities"] == pytest.approx(expected, abs=1e-4)


def test_every_example_is_one_click_away(server, visit):
    page = visit(server)
    for name, example in reversed(ASKING.items()):
        press(page, name)
        expect(page.locator("section.answer h3")).to_have_text([each.question for each in example.entries])
        expect(field(page, "Text or JSON")).to_have_value(example.state)


def test_bad_input_gets_a_message_and_markup_stays_text(server, visit):
    page = visit(server)
    field(page, "Text or JSON").fill(" ")
    field(page, "Options").fill(MARKUP)
    press(page, "Ask")
    expect(problem(page)).to_have_text("Type or paste a text first.")
    field(page, "Text or JSON").fill(f"{COMPLAINT} {MARKUP}")
    press(page, "Ask")
    expect(problem(page)).to_contain_text("Question 1 needs two or more options")
    expect(field(page, "Options")).to_have_value(MARKUP)

    field(page, "Options").fill(f"{MARKUP}, billing")
    field(page, "Question 1").fill(MARKUP)
    press(page, "Ask")
    expect(page.locator("#answers .state")).to_have_text(f"{COMPLAINT} {MARKUP}")
    assert page.locator("section.answer").first.text_content().count(MARKUP) == 2
    expect(page.locator("#answers :is(img, b, .katex), .problem")).to_have_count(0)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_table_comes_back_in_its_own_format_with_formulas_as_text(server, visit, model, suffix, tmp_path):
    texts = ["Where is my parcel right now?", "=1+1 is what I was billed", MARKUP]
    rows = [{"n": number, "<i>note": text} for number, text in enumerate(texts)]
    system_one.write_table(rows, path := tmp_path / f"<u>rows{suffix}")
    page = visit(server, "Table")
    upload(page, path)
    expect(field(page, "Text column")).to_have_value("<i>note")
    press(page, "Answer every row")
    expect(page.get_by_text("Answered 3 of 3 rows.")).to_be_visible()
    expect(page.locator("#preview td:first-child").last).to_have_text(MARKUP)
    expect(page.locator("#preview :is(img, b, i), .upload u")).to_have_count(0)

    file = download(page, "Download the answers", tmp_path)
    frame = {
        ".csv": pandas.read_csv,
        ".xlsx": partial(pandas.read_excel, engine="openpyxl"),
        ".parquet": pandas.read_parquet,
    }[suffix](file)
    assert list(frame["<i>note"]) == [texts[0], "'" * (suffix == ".csv") + texts[1], MARKUP]
    expected = system_one.predict(model, list(frame["<i>note"]), {"team": TEAM})
    assert list(frame["team.probability"]) == pytest.approx([row["team.probability"] for row in expected], abs=1e-4)
    assert suffix != ".xlsx" or openpyxl.load_workbook(file).active["B3"].data_type == "s"


def test_the_header_and_the_sheet_are_those_that_the_table_has(server, visit, tmp_path):
    titled = [["Tickets", "March"], *CHANNELS]
    page = visit(server, "Table")
    upload(page, workbook(tmp_path / "a.xlsx", ["Old"], Summary=[["n"], [4]], Old=[["text"], ["a"]], Tickets=titled))
    expect(problem(page)).to_contain_text("'Summary' and 'Tickets' all hold rows. Pick one below.")
    expect(field(page, "Sheet")).to_be_visible(timeout=20_000)
    choose(page, "Sheet", "Tickets")
    expect(field(page, "Text column")).to_have_value("message")
    press(page, "Answer every row")
    expect(page.get_by_text("Answered 4 of 4 rows.")).to_be_visible()
    assert list(pandas.read_excel(download(page, "Download the answers", tmp_path), engine="openpyxl")["id"]) == [
        1,
        2,
        3,
        4,
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("<u>broken.xlsx", b"not a workbook", "is not a whole workbook"),
        ("excel.csv", "text\ncafé".encode("cp1252"), "not utf-8 text"),
        ("long.csv", b"text\n" + b"a\n" * (MAX_ROWS + 1), f"more than {MAX_ROWS:,} rows"),
        ("large.csv", None, f"over {MAX_MEGABYTES} MB"),
    ],
    ids=["broken", "encoding", "long", "large"],
)
def test_a_bad_file_gets_a_message_beside_the_field(server, visit, name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content or b"a" * ((MAX_MEGABYTES << 20) + 1))
    page = visit(server)
    field(page, "Question 1").fill("Typed before")
    page.get_by_role("tab", name="Table").click()
    upload(page, tmp_path / name)
    expect(problem(page)).to_contain_text(message)
    page.get_by_role("tab", name="Ask").click()
    expect(field(page, "Question 1")).to_have_value("Typed before")


def test_a_long_table_stops_no_other_browser_and_can_be_cancelled(server, visit, tmp_path):
    (tmp_path / "rows.txt").write_text("".join(f"Secret number {n} is late.\n" for n in range(MAX_ROWS)))
    first, second = visit(server, "Table"), visit(server)
    upload(first, tmp_path / "rows.txt")
    expect(field(first, "Text column")).to_have_value("text")
    press(first, "Answer every row")
    expect(first.get_by_role("status").filter(has_text="rows")).to_contain_text(re.compile("Read [1-9]"))

    press(second, "Ask")
    expect(second.locator("section.answer")).to_have_count(3)
    press(first, "Cancel")
    expect(first.get_by_text("Cancelled after")).to_be_visible()
    assert 0 < len(pandas.read_csv(download(first, "Download the answers", tmp_path))) < MAX_ROWS
    second.get_by_role("tab", name="Table").click()
    expect(second.locator("#preview")).to_contain_text("will show here")
    assert "Secret" not in second.content() and "Maria" not in first.locator("#answers").inner_html()


def test_teaching_outlives_a_restart_and_ends_in_an_audited_artifact(server, visit, model, artifacts, tmp_path):
    page = visit(server, "Teach")
    start_teaching(page, INBOX)
    press(page, "Calibrate")
    expect(problem(page)).to_contain_text("Label 15 more")
    shown = label(page, TEAMS, 16)
    sureness = {
        row["text"]: row["team.probability"]
        for row in system_one.predict(model, TEAMS.keys(), {"team": TEAM}, keep_columns=True)
    }
    assert [sureness[text] for text in shown] == pytest.approx(sorted(sureness.values())[:16], abs=1e-4)
    press(page, "Undo")
    expect(page.locator("#card .state")).to_have_text(shown[-1])

    server.stop()
    server.start()
    page.reload()
    page.get_by_role("tab", name="Teach").click()
    expect(page.locator("#card")).to_contain_text("15 labelled")
    expect(visit(server, "Teach").locator("#card")).to_contain_text("Upload rows")
    labels = download(page, "Download the labels", tmp_path)
    result = runner(app)("calibrate", artifacts[0], labels, tmp_path / "by-hand", "--json")
    press(page, "Calibrate")
    before, after = (json.loads(result.stdout)[when]["overall"]["accuracy"]["value"] for when in ("before", "after"))
    figures = page.locator("#diagrams")
    expect(figures).to_contain_text(f"15 hardest rows, {15 * before:.0f} were right and {15 * after:.0f} are")
    others = [text for text in TEAMS if text not in shown[:15]]
    old, new = (system_one.predict(each, others, {"team": TEAM}) for each in (model, tmp_path / "by-hand"))
    changed = sum(one["team.answer"] != other["team.answer"] for one, other in zip(old, new, strict=True))
    expect(figures).to_contain_text(f"Of {len(others)} rows without a label, {changed} get another answer")
    expect(figures).not_to_contain_text("%")
    press(page, "Save as a new artifact")
    expect(page.locator("dd:visible")).to_have_count(2)
    folder, digest = page.locator("dd:visible").all_text_contents()
    assert len(system_one.load(folder, manifest_sha256=digest).calibration.priors) == 1


def test_a_calibrated_model_is_asked_its_own_questions(visit, stranger, model, tmp_path):
    asked = {"team": TEAM | {"instructions": "Whose job is it?", "criteria": {"billing": "money", "shipping": None}}}
    calibrated = system_one.calibrate(model, ["Late"], asked, tmp_path / "model", progress=False).model
    server = Server(stranger, tmp_path, "-m", "system_one", "playground", tmp_path / "model")
    try:
        page = visit(server)
        expect(field(page, "Question 1")).to_have_value("Whose job is it?")
        press(page, "Ask")
        expected = calibrated.system_one(COMPLAINT)["answers"]["team"]["probabilities"]["billing"]
        expect(page.locator("section.answer")).to_contain_text(f"billing{expected:.0%}")
        field(page, "Question 1").fill("Whose fault is it?")
        press(page, "Ask")
        expect(problem(page)).to_contain_text("were 'Whose job is it?'")
    finally:
        server.stop()


def test_a_classifier_is_asked_about_its_own_labels():
    classifier = BUILDERS["classifier"]()
    for example in ASKING.values():
        (entry,) = _answerable(example, classifier).entries
        assert entry.options.split(", ") == list(classifier.backbone.config.id2label.values())


def test_write_gives_the_seeds_text_and_steps_back_through_it(server, visit, artifacts):
    page, writer = visit(server, "Write"), hf_sedd.load(artifacts[1])
    choose(page, "Sampler", "Surest first")
    field(page, "Seed").fill("3")
    press(page, "Write")
    slider = page.get_by_label("range slider for Step")
    expect(slider).to_be_visible()
    expect(page.locator("#written")).to_have_text(
        writer.generate_text(WRITING["Fill gaps"], seed=3, unmasking="confidence")[0]
    )
    for step, masks in (("0", 9), ("4", 5)):
        slider.fill(step)
        expect(page.locator("#written .masked")).to_have_count(masks)

    field(page, "Text with gaps").fill("the food was very bad <b>here")
    press(page, "Write")
    expect(problem(page)).to_contain_text("nothing to write")
    field(page, "Text with gaps").evaluate("box => box.setSelectionRange(13, 22)")
    press(page, "Mark the selection")
    expect(field(page, "Text with gaps")).to_have_value("the food was [[very bad]] <b>here")
    press(page, "Write")
    expect(page.locator("#written")).to_have_text(
        writer.generate_text("the food was <mask:2> <b>here", seed=3, unmasking="confidence")[0]
    )


def test_audit_shows_the_digest_the_files_and_the_code(server, visit, artifacts):
    page = visit(server, "Audit")
    for view, artifact in zip((page.locator(".block.audit").nth(n) for n in (0, 1)), artifacts, strict=True):
        expect(view).to_contain_text(hub_audit.verify(artifact).manifest_sha256)
        expect(view).to_contain_text(hf_sedd.sha256_file(artifact / "model.safetensors"))
    page.get_by_text("The code that it carries").first.click()
    expect(page.get_by_text(re.compile("system_one.modeling_system_one and .*, joined with"))).to_be_visible()


def test_a_backbone_that_sees_takes_a_picture(visit, stranger, tmp_path):
    (model := seeing_model()).save_pretrained(tmp_path / "eyes")
    noise_picture().save(picture := tmp_path / "picture.png")
    server = Server(stranger, tmp_path, "-m", "hf_sedd", "playground", "eyes")
    try:
        page = visit(server)
        page.locator(".image-container input[type=file]").set_input_files(picture)
        expect(page.locator(".image-container img")).to_be_visible()
        press(page, "Ask")
        answer = model.system_one(COMPLAINT, {"team": TEAM}, [{"type": "image", "path": str(picture)}])["answers"][
            "team"
        ]
        expect(page.locator("section.answer").first).to_contain_text(f"{answer['choice']}{answer['confidence']:.0%}")
    finally:
        server.stop()
