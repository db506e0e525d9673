"""The page in Chromium. Every test runs on a desktop's screen and on a phone's."""

import csv
import json
import re
import subprocess

import pandas
import pytest
from playwright.sync_api import expect

import hf_sedd
import hub_audit
import system_one
from playground.examples import WRITING
from playground.uploads import MAX_MEGABYTES
from system_one.cli import app
from tests.commands import runner
from tests.playground.driving import (
    COMPLAINT,
    INBOX,
    MARKUP,
    TEAM,
    TEAMS,
    Server,
    button,
    choose,
    download,
    expect_problem,
    field,
    fill,
    go_to,
    label,
    press,
    settled,
    start_teaching,
    upload,
)
from tests.stranger import CHECKOUT
from tests.system_one.multimodal import noise_picture, seeing_model
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.test_headers import CHANNELS, workbook


def cards(page):
    return page.locator("section.answer")


def keep_one_question(page):
    for number in (3, 2):
        press(page, f"Remove question {number}")


def expect_answer(page, answer):
    expect(cards(page).first.locator(".chosen")).to_have_text(f"{answer['choice']}{answer['confidence']:.0%}")


def questions_file(page, folder):
    page.get_by_text("Use it in a program").click()
    return download(page, "Download the questions", folder)


def test_ask_shows_the_models_answers_and_gives_a_file_that_batch_reads(server, visit, model, artifacts, tmp_path):
    page = visit(server.url)
    press(page, "Add a question")
    expect(field(page, "Question 4")).to_be_focused()
    page.keyboard.type("Is it a refund?")
    expect(field(settled(page), "Question 4")).to_be_focused()
    choose(page, "Answer", "Yes or no", 3)
    press(page, "Ask")
    expect(cards(page)).to_have_count(4)
    expect(cards(page).first).to_be_in_viewport()
    expect(button(page, "Ask")).to_be_focused()

    questions = questions_file(page, tmp_path)
    assert json.loads(questions.read_text())["q4"] == {"type": "noul", "instructions": "Is it a refund?"}
    answers = model.system_one(COMPLAINT, questions)["answers"]
    expect_answer(page, answers["team"])
    quoted = sorted({place for name in ("customer", "amount") for place in range(*answers[name]["span"])})
    assert "".join(page.locator("mark").all_text_contents()) == "".join(COMPLAINT[place] for place in quoted)
    result = runner(app)("batch", artifacts[0], CHECKOUT / "examples/tickets.csv", tmp_path / "o.csv", "-q", questions)
    assert result.exit_code == 0


def test_a_mistakes_message_is_in_view_in_the_pages_words_and_old_answers_go(server, visit):
    page = visit(server.url)
    press(page, "Ask")
    expect(cards(page)).to_have_count(3)
    fill(page, "Options", "billing")
    expect(page.get_by_text("Old answers")).to_be_visible()
    press(page, "Ask")
    expect_problem(page, "Question 1 needs two or more options")
    expect(field(page, "Options")).to_be_in_viewport()
    expect(cards(page)).to_have_count(0)

    fill(page, "Options", ",".join(map(str, range(11))))
    choose(page, "Answer", "A level")
    press(page, "Ask")
    expect_problem(page, "Question 1 has 11 levels, and can take 10.")
    choose(page, "Answer", "One option")
    fill(page, "Short name", "team", 2)
    press(page, "Ask")
    expect_problem(page, "Question 3 has the short name “team” too.")
    fill(page, "Short name", "late", 2)
    fill(page, "Question 3", "")
    choose(page, "Answer", "Yes or no", 2)
    press(page, "Ask")
    expect_problem(page, "Question 3 is blank. Write what to ask.")

    go_to(page, "Write")
    fill(page, "Text with gaps", "the <mask:99999>")
    press(page, "Write")
    expect_problem(page, re.compile(r"^With its gaps the text has 100,00\d tokens.* make the gaps smaller\.$"))


def test_options_and_levels_are_those_that_were_meant_and_markup_stays_text(server, visit):
    page = visit(server.url)
    fill(page, "Text or JSON", f"{COMPLAINT} {MARKUP}")
    fill(page, "Question 1", MARKUP)
    fill(page, "Options", "under $1,000, $1,000 or more")
    choose(page, "Answer", "A level", 1)
    fill(page, "Levels, lowest first", "1,2,3,4,5")
    press(page, "Ask")
    expect(cards(page).nth(1).locator(".label")).to_have_text(list("12345"))
    assert sorted(cards(page).first.locator(".label").all_text_contents()) == ["$1,000 or more", "under $1,000"]
    expect(cards(page).first.locator("h3")).to_have_text(MARKUP)
    expect(page.locator(".state")).to_have_text(f"{COMPLAINT} {MARKUP}")
    expect(page.locator("main :is(img, b)")).to_have_count(0)


def test_optional_choices_and_records(server, visit, model, tmp_path):
    page = visit(server.url)
    choose(page, "Answer", "One or none")
    press(page, "Remove question 3")
    choose(page, "Answer", "Records", 1)
    press(page, "Add a field of each record")
    page.keyboard.type("Who?")
    press(settled(page), "Ask")
    expect(cards(page).first).to_contain_text("none of these")

    questions = json.loads(questions_file(page, tmp_path).read_text())
    assert questions["customer"]["fields"] == {"f1": {"type": "text", "instructions": "Who?"}}
    lines = system_one.answer_lines(model.system_one(COMPLAINT, questions)["answers"]["customer"])
    expect(cards(page).nth(1).locator(".label")).to_have_text([line.label for line in lines])


def test_while_another_visitor_has_the_model_it_says_so_and_shows_no_other_texts_answers(server, visit, model):
    page = visit(server.url)
    press(page, "Ask")
    expect(cards(page)).to_have_count(3)
    server.site.reader.turns.take(other := object())
    try:
        fill(page, "Text or JSON", "Where is my parcel?")
        press(page, "Ask")
        expect(page.get_by_text("Waiting for the model")).to_be_in_viewport()
        expect(cards(page)).to_have_count(0)
        press(page, "Stop")
        expect(page.get_by_text("Stopped.")).to_be_visible()
        expect(button(page, "Ask")).to_be_focused()
        press(page, "Ask")
    finally:
        server.site.reader.turns.leave(other)
    expect_answer(page, model.system_one("Where is my parcel?", {"team": TEAM})["answers"]["team"])


def test_the_copied_calls_run_on_a_long_text(server, visit, model, serve, capsys):  # noqa: F811
    text = f"It's {MARKUP}; $(id) `id`\nJSON\n" + COMPLAINT * 103
    with pytest.raises(system_one.QuestionError, match="context"):
        model.system_one(text, {"team": TEAM})
    expected = model.system_one(text, {"team": TEAM}, windows=True)["answers"]["team"]
    page = visit(server.url)
    keep_one_question(page)
    fill(page, "Text or JSON", text)
    press(page, "Ask")
    expect_answer(page, expected)

    exec(page.locator("#python").text_content(), variables := {})
    assert len(text) > 11_000 and variables["state"] == text
    assert f"'choice': {expected['choice']!r}" in capsys.readouterr().out
    curl = page.locator("#curl").text_content().replace("http://127.0.0.1:8000", f"--noproxy '*' {serve(model)}")
    served = json.loads(subprocess.run(["sh", "-c", curl], capture_output=True, check=True).stdout)
    assert served["answers"]["team"]["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-4)


def test_what_was_typed_outlives_a_reload_a_lost_connection_and_an_example(server, visit):
    page = visit(server.url)
    fill(page, "Question 1", "Whose job is it?")
    press(page, "Ask")
    expect(cards(page)).to_have_count(3)
    page.reload()
    expect(field(page, "Question 1")).to_have_value("Whose job is it?")
    expect(cards(page)).to_have_count(3)

    page.context.set_offline(True)
    field(page, "Text or JSON").fill("Typed with no network")
    expect(page.get_by_text("The server cannot be reached")).to_be_in_viewport()
    expect(page.get_by_text("Old answers")).to_be_visible()
    button(page, "Ask").click()
    page.context.set_offline(False)
    expect(page.locator(".state")).to_have_text("Typed with no network")
    expect(page.locator("#notice")).to_be_hidden()

    press(page, "A review")
    expect(field(page, "Question 1")).to_have_value("How does the guest feel?")
    page.reload()
    press(page, "Bring back what I typed")
    expect(field(page, "Question 1")).to_have_value("Whose job is it?")
    expect(field(page, "Text or JSON")).to_have_value("Typed with no network")


def test_the_page_goes_on_after_a_restart(server, new_site, visit):
    page = visit(server.url, "Table")
    upload(page, INBOX)
    go_to(page, "Ask")
    press(page, "Add a question")
    fill(page, "Question 4", "Is it urgent?")
    server.restart(new_site())
    choose(page, "Answer", "Yes or no", 3)
    press(page, "Ask")
    expect(cards(page).locator("h3").nth(3)).to_have_text("Is it urgent?")
    go_to(page, "Table")
    press(page, "Answer every row")
    expect_problem(page, "The server no longer has inbox.csv. Choose it again.")


def test_a_running_table_outlives_a_reload_gives_way_and_can_be_stopped(server, visit, brake, tmp_path):
    (tmp_path / "rows.txt").write_text("".join(f"Secret number {n} is late.\n" for n in range(50)))
    page = visit(server.url)
    keep_one_question(page)
    go_to(page, "Table")
    upload(page, tmp_path / "rows.txt")
    press(page, "Answer every row")
    expect(page.get_by_text("Reading rows: 3 of 50")).to_be_in_viewport()
    page.context.set_offline(True)
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    page.reload()
    expect(page.locator("#preview tbody tr")).to_have_count(3)

    other = visit(server.url)
    press(other, "Ask")
    expect(cards(other)).to_have_count(3)
    go_to(other, "Table")
    assert "Secret" not in other.content() and "rows.txt" not in other.content()
    press(page, "Stop")
    expect(page.get_by_text("Stopped after 3 of 50 rows.")).to_be_visible()
    assert len(pandas.read_csv(download(page, "Download the answers", tmp_path))) == 3


def test_the_answers_keep_their_files_shape_and_go_with_it(server, visit, model, tmp_path):
    (path := tmp_path / "<u>rows.csv").write_text("id;body\n1;Late, and lost\n\n;\n4;I was billed twice\n")
    page = visit(server.url, "Table")
    upload(page, path)
    press(page, "Answer every row")
    expect(page.get_by_text("Answered 2 of 2 rows.")).to_be_in_viewport()
    lines = download(page, "Download the answers", tmp_path).read_text("utf-8-sig").splitlines()
    expected = system_one.predict(model, ["Late, and lost", "I was billed twice"], {"team": TEAM}, progress=False)
    assert [row[:3] for row in csv.reader(lines, delimiter=";")] == [
        ["id", "body", "team.answer"],
        ["1", "Late, and lost", expected[0]["team.answer"]],
        ["", "", ""],
        ["", "", ""],
        ["4", "I was billed twice", expected[1]["team.answer"]],
    ]

    titled = [["Tickets", "March"], *CHANNELS]
    upload(page, workbook(tmp_path / "a.xlsx", ["Old"], Summary=[["n"], [4]], Old=[["text"], ["a"]], Tickets=titled))
    expect(page.locator("#preview, a[download]")).to_have_count(0)
    expect_problem(page, "'Summary' and 'Tickets' all hold rows. Pick one below.")
    choose(page, "Sheet", "Tickets")
    expect(field(page, "Text column")).to_have_value("message")
    press(page, "Answer every row")
    answers = pandas.read_excel(download(page, "Download the answers", tmp_path), engine="openpyxl")
    assert list(answers["id"]) == [1, 2, 3, 4]

    (tmp_path / "large.csv").write_bytes(b"a" * ((MAX_MEGABYTES << 20) + 1))
    field(page, "File of rows").set_input_files(tmp_path / "large.csv")
    expect_problem(page, f"large.csv is over {MAX_MEGABYTES} MB.")
    expect(page.locator("#preview, a[download]")).to_have_count(0)


def test_labels_on_ones_own_questions_outlive_a_restart_and_can_be_corrected(server, new_site, visit, tmp_path):
    page = visit(server.url)
    fill(page, "Question 1", "Whose job is it?")
    choose(page, "Answer", "Yes or no", 1)
    fill(page, "Question 2", "Is it urgent?")
    go_to(page, "Teach")
    start_teaching(page)
    shown = label(page, 4, lambda text: "billing")
    expect(page.locator("#options [value=billing]")).to_be_focused()
    press(page, "Undo")
    expect(page.locator("#card .state")).to_have_text(shown[-1])
    press(page, "Skip")
    expect(page.locator("#card .state")).not_to_have_text(shown[-1])
    choose(page, "Question to teach, from Ask", "Is it urgent?")
    expect(page.get_by_text("These rows are from an earlier start")).to_be_visible()
    press(page, "Start labelling")
    expect(page.locator("#options button")).to_have_text(["yes 0", "no 0"])
    label(page, 1, lambda text: "yes")

    server.restart(new_site())
    page.reload()
    expect(page.locator("#card h2")).to_have_text("Is it urgent?")
    expect(page.locator("#tally")).to_contain_text("1 labelled")
    page.get_by_role("button", name="Whose job is it? 3 labelled").click()
    settled(page).get_by_text("Correct or download your labels").click()
    page.locator(".labelled").filter(has_text=shown[0]).get_by_role("combobox").select_option("shipping")
    expect(page.locator("#options button")).to_have_text(["billing 2", "shipping 1", "technical support 0"])
    rows = map(json.loads, download(page, "Download the labels", tmp_path).read_text().splitlines())
    assert [(row["text"], row["labels"]["team"]) for row in rows] == list(
        zip(shown, ["shipping", "billing", "billing"], strict=False)
    )
    expect(visit(server.url, "Teach").locator("#queues, #card")).to_have_count(0)


def test_what_is_saved_is_the_fit_that_was_shown(server, visit, model, tmp_path):
    page = visit(server.url, "Teach")
    start_teaching(page)
    press(page, "Calibrate")
    expect_problem(page, "Label 15 more")
    label(page, 15)
    press(page, "Calibrate")
    expected = system_one.calibrate(model, system_one.LabelQueue(next(tmp_path.glob("taught/*"))).examples())
    figures = page.locator("#fit-result")
    expect(figures).to_contain_text(f"After: {expected.after.overall.accuracy.value:.0%} right")

    label(page, 3)
    expect(page.get_by_text("An old fit")).to_be_visible()
    press(page, "Save this fit as a new model")
    expect(page.locator("dd")).to_have_count(2)
    folder, digest = page.locator("dd").all_text_contents()
    saved = system_one.load(folder, manifest_sha256=digest)
    for found, wanted in zip(
        *(system_one.predict(each, list(TEAMS)[:5]) for each in (saved, expected.model)), strict=True
    ):
        assert found == pytest.approx(wanted, abs=1e-4)


def test_a_calibrated_model_is_asked_its_own_questions(new_site, visit, model, tmp_path):
    asked = {"team": TEAM | {"instructions": "Whose job is it?", "criteria": {"billing": "money", "shipping": None}}}
    calibrated = system_one.calibrate(model, ["Late"], asked, tmp_path / "model", progress=False).model
    with Server(new_site(tmp_path / "model")) as server:
        page = visit(server.url)
        fill(page, "Question 1", "Whose fault is it?")
        press(page, "Ask")
        expect_problem(page, "calibrated on 'team' in another form. Press “Its own questions”")
        press(page, "Its own questions")
        press(page, "Ask")
        expect_answer(page, calibrated.system_one(COMPLAINT)["answers"]["team"])


def test_a_model_that_sees_takes_a_picture(new_site, visit, tmp_path):
    (model := seeing_model()).save_pretrained(tmp_path / "eyes")
    noise_picture().save(picture := tmp_path / "picture.png")
    with Server(new_site(tmp_path / "eyes")) as server:
        page = visit(server.url)
        keep_one_question(page)
        field(page, "Picture").set_input_files(INBOX)
        expect_problem(page, "inbox.csv cannot be read as a picture.")
        upload(page, picture, "Picture")
        expect(page.get_by_alt_text("Your picture")).to_have_js_property("naturalWidth", noise_picture().width)
        press(page, "Ask")
        media = [{"type": "image", "path": str(picture)}]
        expect_answer(page, model.system_one(COMPLAINT, {"team": TEAM}, media)["answers"]["team"])
        press(page, "Remove the picture")
        expect(page.get_by_text("Old answers")).to_be_visible()


def test_write_gives_the_seeds_text_and_steps_back_through_it(server, visit, writer):
    def expect_text(prompt):
        expect(page.locator("#step")).to_be_visible()
        expect(page.locator("#written")).to_have_text(writer.generate_text(prompt, seed=3, unmasking="confidence")[0])

    page = visit(server.url, "Write")
    choose(page, "Sampler", "Surest first")
    fill(page, "Seed", "3")
    press(page, "Write")
    expect_text(WRITING["Fill gaps"])
    for step, masks in (("0", 9), ("4", 5)):
        page.locator("#step").fill(step)
        expect(page.locator("#written .masked")).to_have_count(masks)

    fill(page, "Text with gaps", "the food was very bad <b>here")
    field(page, "Text with gaps").evaluate("box => box.setSelectionRange(13, 22)")
    press(page, "Mark the selection")
    expect(field(page, "Text with gaps")).to_have_value("the food was [[very bad]] <b>here")
    press(page, "Write")
    expect_text("the food was <mask:2> <b>here")
    press(page, "Any length")
    expect_text(WRITING["Any length"])
    press(page, "Bring back what I typed")
    expect(field(page, "Text with gaps")).to_have_value("the food was [[very bad]] <b>here")


def test_a_long_gap_shows_progress_can_be_stopped_and_overwrites_nothing(server, visit, writer, brake):
    page = visit(server.url, "Write")
    choose(page, "Sampler", "Surest first")
    fill(page, "Text with gaps", "the <mask:60>")
    press(page, "Write")
    expect(page.get_by_text("Writing tokens: 3 of 60")).to_be_in_viewport()
    press(page, "Stop")
    expect(page.get_by_text("Stopped after 3 of 60 tokens.")).to_be_visible()

    press(page, "Write")
    expect(page.get_by_text("Writing tokens: 3 of 60")).to_be_visible()
    fill(page, "Text with gaps", "the <mask:2>")
    press(page, "Write")
    expect(page.locator("#step")).to_be_visible()
    brake.set()
    page.reload()
    expect(page.locator("#written")).to_have_text(
        writer.generate_text("the <mask:2>", seed=0, unmasking="confidence")[0]
    )


def test_a_model_with_a_template_chats(server, visit, writer, brake):
    page, messages = visit(server.url, "Write"), []
    choose(page, "Task", "Chat")
    fill(page, "Your message", "the food")
    press(page, "Send")
    press(page, "Stop")
    expect(field(page, "Your message")).to_have_value("the food")

    brake.set()
    for text in ("the food", "very bad"):
        messages.append({"role": "user", "content": text})
        messages.append({"role": "assistant", "content": writer.generate_text(messages, seed=0)[0]})
        fill(page, "Your message", text)
        press(page, "Send")
        expect(page.locator(".user, .assistant")).to_have_text([each["content"] for each in messages])
    page.reload()
    expect(page.locator(".user, .assistant")).to_have_count(4)


def test_audit_shows_the_digest_the_files_and_the_code(server, visit, artifacts):
    page = visit(server.url, "Audit")
    for number, artifact in enumerate(artifacts):
        expect(page.locator(".audit").nth(number)).to_contain_text(hub_audit.verify(artifact).manifest_sha256)
        expect(page.locator(".audit").nth(number)).to_contain_text(hf_sedd.sha256_file(artifact / "model.safetensors"))
    link = page.get_by_role("link").first
    code = page.request.get(f"{server.url}/{link.get_attribute('href')}").text()
    assert code == (artifacts[0] / link.text_content()).read_text()
