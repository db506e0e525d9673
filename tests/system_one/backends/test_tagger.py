"""Entities against those of transformers' token-classification pipeline, and on a backbone whose tags are scripted."""

import re

import pytest
from transformers import AutoModelForTokenClassification, pipeline

from system_one import QuestionError, SystemOneModel
from system_one.wrapping.wrap import wrapped
from tests.system_one.tiny import STATE, tiny_tokenizer
from tests.system_one.tiny_encoders import sentencepiece_tokenizer, task_backbone, wordpiece_tokenizer

CONLL = ["O", *(f"{prefix}-{label}" for label in ("PER", "ORG", "LOC") for prefix in "BI")]
MANY = ["O", "PERSON", "GPE", "LOC", "DATE", "MONEY", "WORK_OF_ART", "politicalparty", "E-MAIL", "NAME"]
STATES = [STATE, "No.", "Zebras quarrel, O'Neil-Smith doesn't", "Ünder 王 the card"]


def listing(instructions, kind="text"):
    return {"type": kind, "multiple": True, "instructions": instructions}


def folder_of(tmp_path, labels):
    backbone = task_backbone(AutoModelForTokenClassification, labels, initializer_range=0.05)  # so that tags vary
    for part in (backbone, wordpiece_tokenizer()):
        part.save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.parametrize("labels", [CONLL, ["O", "PER", "ORG", "LOC"]])
def test_it_finds_the_stock_pipelines_entities(tmp_path, labels):
    model = wrapped(folder_of(tmp_path, labels))
    stock = pipeline("token-classification", tmp_path, device="cpu", aggregation_strategy="first")
    compared = 0
    for state in STATES:
        answers = model.system_one(state, {label: listing(label) for label in ("PER", "ORG", "LOC")})["answers"]
        for label, answer in answers.items():
            spans = [[each["start"], each["end"]] for each in stock(state) if each["entity_group"] == label]
            firsts = {state[slice(*span)]: span for span in reversed(spans)}
            assert [each["span"] for each in answer["values"]] == sorted(firsts.values())
            compared += len(spans)
    assert compared > 10


def test_it_is_wrapped_in_int8(tmp_path):
    assert wrapped(folder_of(tmp_path, CONLL), quantize="int8").engine.settings.backend == "tagger"


def test_labels_without_names_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"labels do not say what they mark.* dslim/bert-base-NER"):
        wrapped(folder_of(tmp_path, ["LABEL_0", "LABEL_1", "LABEL_2"]))


def scripted(labels, tags, tokenizer=None, **settings):
    """A model that gives the first token of each of these words its tag, and every other token O."""
    tokenizer = tokenizer or wordpiece_tokenizer()
    backbone = task_backbone(AutoModelForTokenClassification, labels, vocab_size=len(tokenizer))

    def script(module, arguments, options, output):
        output.logits[:], output.logits[..., 0] = 0, 5
        for row, tokens in enumerate(options["input_ids"].tolist()):
            for word, tag in tags.items():
                ids = tokenizer(word, add_special_tokens=False)["input_ids"]
                for at in (at for at in range(len(tokens)) if tokens[at : at + len(ids)] == ids):
                    output.logits[row, at, labels.index(tag)] = 10

    backbone.register_forward_hook(script, with_kwargs=True)
    return SystemOneModel.from_backbone(backbone, tokenizer, **settings)


def listed(model, state, instructions="people", kind="text", **options):
    answer = model.system_one(state, {"q": listing(instructions, kind)}, **options)["answers"]["q"]
    return [each[kind] for each in answer["values"]]


@pytest.mark.parametrize(("single", "last"), ["SE", "UL"])
def test_tags_that_close_an_entity_are_obeyed(single, last):
    tags = {"Ana": f"{single}-PER", "Bo": "B-PER", "Cy": "I-PER", "Di": f"{last}-PER", "Ed": "I-PER"}
    model = scripted(["O", *dict.fromkeys(tags.values())], tags)
    assert listed(model, "Ana Bo Cy Di Ed") == ["Ana", "Bo Cy Di", "Ed"]


@pytest.mark.parametrize(("tokenizer", "space"), [(tiny_tokenizer, " "), (sentencepiece_tokenizer, "")])
def test_a_word_is_whole_and_has_no_punctuation_under_any_vocabulary(tokenizer, space):
    tags = {f"{space}Zoe-Lu": "B-PER", f"{space}O'Neil": "I-PER", f"{space}Quinn": "B-PER"}
    assert listed(scripted(CONLL, tags, tokenizer()), "To Zoe-Lu O'Neil, at Quinn's.") == ["Zoe-Lu O'Neil", "Quinn"]


def test_an_entity_stays_inside_one_value_of_a_json_state():
    model = scripted(CONLL, {"Ana": "B-PER", ";": "O", ":": "I-PER", "Bo": "I-PER"})
    values = model.system_one({"buyer": "Ana", "seller": "Bo"}, {"q": listing("people")})["answers"]["q"]["values"]
    assert {each["text"]: each["path"] for each in values if each["path"]} == {"Ana": "/buyer", "Bo": "/seller"}


@pytest.fixture(scope="module")
def many():
    tags = {"Ana": "PERSON", "Rome": "GPE", "Etna": "LOC", "Tosca": "WORK_OF_ART", "Whigs": "politicalparty"}
    return scripted(MANY, tags | {"Zed": "E-MAIL", "Quinn": "NAME", "1200": "MONEY", "2026-04-13": "DATE"})


@pytest.mark.parametrize(
    ("instructions", "values"),
    [
        ("Who is named?", ["Ana"]),
        ("List the names of all the people in this text.", ["Ana"]),
        ("What is the person's name?", ["Ana"]),
        ("Which places does the message mention?", ["Rome", "Etna"]),
        ("GPE", ["Rome"]),
        ("works of art", ["Tosca"]),
        ("Which political parties are mentioned?", ["Whigs"]),
        ("e-mails", ["Zed"]),
        ("names", ["Quinn"]),
    ],
)
def test_the_instructions_name_the_kind(many, instructions, values):
    assert listed(many, "Ana Rome Etna Tosca Whigs Zed Quinn", instructions) == values


@pytest.mark.parametrize(
    "instructions",
    ["Who is the buyer?", "people and places", "Which colours?", "cities", "The date of this message", "€ amounts"],
)
def test_instructions_that_ask_anything_else_are_refused_with_a_wording_that_does(many, instructions):
    with pytest.raises(QuestionError, match=r"token classifier.* It knows .*people.* deepset/") as refusal:
        listed(many, "Ana", instructions)
    assert listed(many, "Ana Rome 1200 on 2026-04-13", re.search("Ask '(.*?)'", str(refusal.value))[1])


def test_amounts_and_dates_are_read(many):
    assert listed(many, "Ana paid $1200 in room 7", "How much money?", "number") == [1200]
    single = scripted(MANY, dict.fromkeys(["13", "May", "2026"], "DATE"))
    answers = single.system_one("on 13 May 2026", {"q": {"type": "date", "instructions": "When?"}})["answers"]
    assert answers["q"]["date"] == "2026-05-13"
    with pytest.raises(QuestionError, match="people have no number"):
        listed(many, "Ana", "people", "number")
    with pytest.raises(QuestionError, match="Leave out 'unit'"):
        many.system_one("€5", {"q": {"type": "number", "instructions": "amount", "unit": "USD"}})


@pytest.mark.parametrize("repeats", [0, 30])
def test_one_of_several_values_is_never_guessed(repeats):
    model = scripted(CONLL, {"Ana": "B-PER", "Bo": "B-PER"}, context=100, window_tokens=32)
    asked, between = {"q": {"type": "text", "instructions": "Who?"}}, "the card never arrived. " * repeats
    assert model.system_one(f"Ana paid. {between}Ana", asked, windows=True)["answers"]["q"]["text"] == "Ana"
    reply = model.system_one(f"Ana paid. {between}Bo", asked, windows=True, abstain_below=0.51)
    assert (reply["answers"]["q"]["text"], reply["answers"]["q"]["abstained"]) == (None, True)
    assert "several values" in reply["warnings"][0]
    assert listed(model, f"Ana paid. {between}Bo", windows=True) == ["Ana", "Bo"]


def test_an_entity_that_a_window_cuts_is_one_value():
    model = scripted(CONLL, {"card": "B-PER", "refund": "I-PER"}, context=70, window_tokens=32)
    for before in range(22, 34):
        state = "the " * before + "card refund refund" + " the" * 60
        reply = model.system_one(state, {"q": {"type": "text", "instructions": "Who?"}}, windows=True)
        assert reply["answers"]["q"]["text"] == "card refund refund"
