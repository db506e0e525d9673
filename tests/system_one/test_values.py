"""An answer's value is right or null, whichever part of it the backbone quotes."""

import json

import pytest

from system_one import Calibration, Settings, SystemOne, SystemOneModel
from system_one.prompting.states import State, render_state
from system_one.questions.base import Answering
from system_one.questions.spans import Date, Number, SpanReading, Text
from tests.system_one.quoting import quoted
from tests.system_one.tiny import tiny_model

STYLES = ["json_only", "json", "sections", "fields"]
TWO_CITIES = {"billing": {"city": "Leeds"}, "shipping": {"city": "Leeds"}}


def pointed(question, marked, **settings):
    """The answer for the span between ‹ and ›."""
    state = State(marked.replace("‹", "").replace("›", ""))
    reading = SpanReading((), 1.0, (marked.index("‹"), marked.index("›") - 1))
    return question.answer(reading, Answering(state, Calibration(), Settings(**settings)))


@pytest.mark.parametrize("shape", [str, lambda text: {"note": text}], ids=["text", "json"])
@pytest.mark.parametrize(
    ("state", "bare", "whole", "number"),
    [
        ("The freezer is at -18 degrees.", "18", "-18", -18),
        ("Net income for the quarter: (45.00)", "45.00", "(45.00)", -45),
        ("The dose is .5 mg.", "5", ".5", 0.5),
        ("It fell to −.25 overnight", "25", "−.25", -0.25),
        ("Balance 1,200.00- as of today", "1,200.00", "1,200.00-", -1200),
        ("It is 5 degrees below zero", "5", "5 degrees below zero", -5),
        ("The debt is $1.2 trillion.", "$1.2", "$1.2 trillion", 1_200_000_000_000),
        ("It costs 35 lakh rupees.", "35", "35 lakh rupees", 3_500_000),
        ("售价350万元", "350", "350万元", 3_500_000),
        ("Es sind 2 Millionen Euro.", "2", "2 Millionen Euro", 2_000_000),
        ("We raised $5 M.", "$5", "$5 M", 5_000_000),
        ("We raised $5 mn.", "$5", "$5 mn", 5_000_000),
    ],
)
def test_a_number_keeps_its_sign_point_and_scale(shape, state, bare, whole, number):
    for reply in (bare, whole):
        found = quoted(shape(state), "number", reply)
        assert (found["text"], found["number"]) == (whole, number)


@pytest.mark.parametrize(
    ("marked", "number"),
    [
        ("pages 5-‹10›", 10),
        ("order A-‹17›", 17),
        ("Maria (‹45›) paid", 45),
        ("Items:\n- ‹5› apples", 5),
        ("Subtotal ‹45.00›\nGrand total 50.00", 45),
        ("a ‹£5› M&S voucher", 5),
        ("a ‹5› m rope", 5),
        ("‹20› Canadian dollars", 20),
        ("‹5› grand in cash", 5000),
        ("Il fait moins ‹5› degrés", -5),
        ("au moins ‹5› jours", 5),
        ("Sales: ‹5› (in millions)", None),
        ("‹5› thousandths", None),
        ("nimm ,‹5› mg", None),
        ("‹3› to 5 million", None),
        ("‹2› dozen eggs", None),
        ("‹$5› squillion", None),
        ("‹5› elfu dollars", None),
        ("‹3万›五", None),
        ("‹2 million› and a half", None),
        ("‹1› 1/2 cups", None),
        ("Balance: - ‹$50›", None),
        ("Net loss (‹1,200›) for the year", None),
        ("in ‹20›26", None),
        ("‹under 5›", None),
        ("Miete ‹1.250 €›", None),
    ],
)
def test_a_number_is_read_where_it_stands(marked, number):
    assert pointed(Number("?"), marked)["number"] == number


def test_the_locale_settles_a_number_but_not_one_of_jsons_own():
    assert quoted("Miete 1.250 €", "number", "1.250", locale="de_DE.UTF-8")["number"] == 1250
    found = quoted({"weight": 1.125}, "number", "1.125", locale="de-DE")
    assert (found["number"], found["path"]) == (1.125, "/weight")


@pytest.mark.parametrize(
    ("marked", "day"),
    [
        ("on 1‹3 April 2026›", "2026-04-13"),
        ("on ‹13 April› 2026", "2026-04-13"),
        ("paid ‹(13/04/2026)›", "2026-04-13"),
        ("at ‹2026-04-13T10:00:00Z›", "2026-04-13"),
        ("‹two days after 13 April 2026›", None),
        ("on ‹13 April 2026›5", None),
    ],
)
def test_a_date_is_read_whole(marked, day):
    assert pointed(Date("?"), marked)["date"] == day


@pytest.mark.parametrize("shape", [str, lambda text: {"note": text}], ids=["text", "json"])
@pytest.mark.parametrize("sentence", ["It is {}.", "{}, she said", "It is {}"])
@pytest.mark.parametrize(
    "text", ["C++", "C#", "AB-", "A+", ".NET", "(555) 010-7788", "+44 (0)20 7946", "Yahoo!", "--force", "f(x)", "~/bin"]
)
def test_marks_that_cling_to_a_word_can_be_quoted(shape, sentence, text):
    assert quoted(shape(sentence.format(text)), "text", text)["text"] == text


@pytest.mark.parametrize(("bare", "whole"), [("AB", "AB-"), ("C", "C++"), ("F", "F#"), ("BBB", "BBB+")])
def test_a_grade_is_never_quoted_without_its_sign(bare, whole):
    assert quoted(f"It is {whole}.", "text", bare)["text"] in (whole, None)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("text", ["14 Mill Lane\nLeeds", "C:\\new\\table", 'the "Crown" inn', "a\tb", 'say "hi"'])
def test_a_text_has_none_of_jsons_escapes(style, text):
    state = render_state({"address": text}, style)
    span = state.strings[0].start, state.strings[0].end
    found = quoted({"address": text}, "text", state.text[slice(*span)], state_style=style)
    assert (found["text"], found["span"], found["path"]) == (text, list(span), "/address")
    assert Text("?").label(text, state) == span


def test_a_backslash_in_plain_text_is_no_escape():
    assert quoted("Open C:\\new now", "text", "C:\\new")["text"] == "C:\\new"


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("state", "instructions", "path"),
    [
        (TWO_CITIES, "What is the shipping city?", "/shipping/city"),
        (TWO_CITIES, "What is the billing city?", "/billing/city"),
        ({"billTo": "Leeds", "shipTo": "Leeds"}, "Where is it shipped?", "/shipTo"),
        ({"stops": ["Leeds", "York", "Leeds"]}, "What is the third stop?", "/stops/2"),
        ([{"who": "Ana", "city": "Leeds"}, {"who": "Bo", "city": "Leeds"}], "What is Bo's city?", "/1/city"),
    ],
)
def test_a_value_that_occurs_twice_gets_the_path_that_is_asked_for(style, state, instructions, path):
    assert quoted(state, "text", "Leeds", instructions, state_style=style)["path"] == path
    rendered = render_state(state, style)
    assert rendered.pointer(*Text(instructions).label("Leeds", rendered)) == path


def test_no_path_is_guessed_among_fields_that_the_question_does_not_tell_apart():
    found = quoted(TWO_CITIES, "text", "Leeds", "Where does it go?")
    assert (found["text"], found["path"]) == ("Leeds", None)
    assert quoted({"subject": "From Ana", "body": "Ana here"}, "text", "Ana", "Who?")["path"] == "/subject"


@pytest.mark.parametrize("locale", ["english", "en-XY", "xx", "12"])
def test_a_locale_that_is_not_understood_is_refused_when_it_is_set(model, locale):
    with pytest.raises(ValueError, match=f"locale '{locale}' is not understood"):
        tiny_model(locale=locale)
    with pytest.raises(ValueError, match="is not understood"):
        SystemOne(model, locale=locale)


def test_an_artifact_that_was_stored_with_such_a_locale_opens_without_it(tmp_path):
    stored = tiny_model()
    stored.config.settings["locale"] = "english"
    with pytest.warns(UserWarning, match="'english' is not understood"):
        stored.save_pretrained(tmp_path)
        assert json.loads((tmp_path / "config.json").read_text())["settings"]["locale"] == "english"
        assert SystemOneModel.from_pretrained(tmp_path).engine.settings.locale is None
