"""What a backbone cannot read gets no answer."""

import json
import random
import string
from functools import cache
from itertools import product

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModel, BertTokenizer, PreTrainedTokenizerFast, set_seed

import system_one
from system_one import ExtractionError, QuestionError, SystemOneClassifier, SystemOneModel
from system_one.backends.base import Backend
from system_one.backends.job import Job
from system_one.backends.legibility import Legibility
from system_one.pipeline import SystemOneDecisionPipeline, SystemOnePipeline
from system_one.prompting import tokenizer as prompting
from system_one.prompting.states import render_state
from system_one.questions.registry import parse_questions
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.server.test_protocol import post
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE
from tests.system_one.tiny_encoders import embedding_model, seq2seq_model

CHINESE, RUSSIAN = "我的包裹还没有到，请退款。", "Где моя посылка? Я жду уже две недели."
ITALIAN = "Buongiorno, vorrei sapere quando arriva il pacco che aspetto da due settimane."
CYRILLIC = "абвгдеёжзийклмнопрстуфхцчшщъыьэюяГЯИП"
ENGLISH = ["the", "because", "would", "their", "was", "signed", "by", "my", "parcel", "is", "late", "and", "due"]
ENGLISH += map("".join, product(string.ascii_lowercase[:11], repeat=3))
RUSSIAN_WORDS = list(map("".join, product(CYRILLIC[:11], repeat=3)))
TOPIC = {"type": "choice", "instructions": "What is it about?", "criteria": ["billing", "shipping"]}
SIGNER = {"type": "text", "instructions": "Who signed?"}
CURRENCY = {"type": "choice", "instructions": "What is it paid in?", "criteria": ["yen", "rupees"]}
TEAM = {"team": QUESTIONS["team"]}


def word_pieces(words):
    """Like BERT's, it has Cyrillic letters one by one, and a few Chinese characters."""
    letters = [*string.printable.strip(), *CYRILLIC, *"é€•我的"]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters])
    pieces |= dict.fromkeys(f"##{each}" for each in letters)
    return BertTokenizer({piece: index for index, piece in enumerate(pieces)}, do_lower_case=False)


def byte_pieces(words):
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    spelt = [splitter.pre_tokenize_str(f" {word}")[0][0] for word in words]
    pieces = dict.fromkeys([*pre_tokenizers.ByteLevel.alphabet(), *spelt])
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, [], ignore_merges=True))
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoders.ByteLevel()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer)


@cache
def legibility(make, multilingual):
    return Legibility(prompting.Tokenizer(make(ENGLISH + RUSSIAN_WORDS * multilingual)), Backend)


def unread(state, question=TOPIC, make=word_pieces, multilingual=False):
    job = Job(render_state(state, "fields"), parse_questions({"q": question}))
    return [gap.key for gap in legibility(make, multilingual).gaps(job).get("q", [])]


@pytest.mark.parametrize("make", [word_pieces, byte_pieces])
@pytest.mark.parametrize(
    ("state", "writing"),
    [
        (CHINESE, "Chinese or Japanese"),
        ("退款", "Chinese or Japanese"),
        ("播放 Taylor Swift 的歌曲 Love Story", "Chinese or Japanese"),
        ("找到 The House of the Yellow Carpet 的配乐", "Chinese or Japanese"),
        (RUSSIAN, "Cyrillic"),
        (RUSSIAN.upper(), "Cyrillic"),
        (f"{RUSSIAN} Sent from my phone, so please excuse typos", "Cyrillic"),
        ("أين طلبي؟ لم يصل بعد", "Arabic"),
        ({"channel": "email", "customer id": 7, "subject line": "退款"}, "Chinese or Japanese"),
        (ITALIAN, "language"),
    ],
)
def test_an_english_vocabulary_does_not_read_other_languages(make, state, writing):
    assert unread(state, make=make) == [f"state: {writing}"]


@pytest.mark.parametrize("make", [word_pieces, byte_pieces])
@pytest.mark.parametrize(
    "state",
    [
        "My parcel is late 😡😡😡",
        "• my parcel is late }",
        "Refund for 王小明",
        "Refund for Иван Иванович Петров",
        "Refund for محمد عبد الله",
        "Refund for राहुल शर्मा",
        "Łukasz’s café charged ₹500",
        "α = 0.05",
        "dyspnea, tachycardia, edema, syncope, cyanosis, pallor, emesis",
    ],
)
def test_an_aside_does_not_stop_an_answer_about_the_topic(make, state):
    assert unread(state, make=make) == []


def test_a_multilingual_vocabulary_reads_the_scripts_that_it_has_words_in():
    assert unread(RUSSIAN, multilingual=True) == unread(ITALIAN, multilingual=True) == []
    assert unread(CHINESE, multilingual=True) == ["state: Chinese or Japanese"]
    assert unread(CHINESE, make=byte_pieces, multilingual=True) == []


def test_a_state_of_unknown_symbols_alone_is_not_read():
    assert (unread("👍"), unread("👍", make=byte_pieces)) == (["state: symbols"], [])


@pytest.mark.parametrize("state", ["The parcel was signed by 王小明 yesterday.", "Signer: 王小明", {"by": "王小明"}])
def test_a_name_can_be_quoted_without_being_read(state):
    assert unread(state, SIGNER) == []


@pytest.mark.parametrize("state", ["包裹昨天由王小明签收。", {"the message as it came": "包裹昨天由王小明签收。"}])
def test_nothing_is_quoted_from_a_sentence_that_is_not_read(state):
    assert unread(state, SIGNER) == ["state: Chinese or Japanese"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"instructions": "О чём это письмо?"}, ["instructions: Cyrillic"]),
        ({"criteria": ["billing", "退款"]}, ["options: Chinese or Japanese"]),
        ({"criteria": ["👍", "no"]}, ["options: symbols"]),
        ({"criteria": {"billing": None, "退款": "refund"}}, []),
    ],
)
def test_the_instructions_and_each_option_must_be_read(change, expected):
    assert unread("My parcel is late.", TOPIC | change) == expected


def test_one_unread_name_is_not_taken_for_another():
    question = {"type": "noul", "instructions": "Was it signed by 王小明?"}
    assert unread("It was signed by 王小明.", question) == []
    assert unread("It was signed by 李华.", question) == ["instructions: Chinese or Japanese"]


def test_an_unknown_currency_sign_stops_only_the_questions_that_turn_on_it():
    assert unread("It costs ¥500.", CURRENCY) == unread("It costs ₹500.", CURRENCY) == ["state: currency signs"]
    assert unread("It costs €500.", CURRENCY) == []
    same = {"type": "noul", "instructions": "Does it cost ₹500?"}
    assert (unread("It costs ₹500.", same), unread("It costs ¥500.", same)) == ([], ["state: currency signs"])
    rupees = {"type": "number", "instructions": "How many rupees?"}
    assert (unread("₹500", rupees), unread("¥500 or ₹300", rupees)) == ([], ["state: currency signs"])


def test_instructions_that_the_backbone_is_never_shown_do_not_matter():
    reply = embedding_model().system_one(STATE, {"q": TOPIC | {"instructions": "这是关于什么的？"}})
    assert "abstained" not in reply["answers"]["q"]


@pytest.fixture(scope="module")
def t5():
    return seq2seq_model()


def test_no_type_of_answer_has_a_value_or_looks_sure(t5):
    questions = EVERY_TYPE | {"people": SIGNER | {"multiple": True}, "maybe": TOPIC | {"optional": True}}
    reply = t5.system_one(CHINESE, questions)
    for name, question in parse_questions(questions).items():
        answer = reply["answers"][name]
        assert (answer["abstained"], answer["cannot_read"]) == (True, "state")
        assert answer.get(answer["type"]) in (None, 0.5) and not (answer.get("choices") or answer.get("values"))
        assert question.sureness(answer) < 0.51
        assert [line.probability for line in system_one.answer_lines(answer)] == [None]
    assert "cannot read the Chinese or Japanese in the state" in reply["warnings"][0]


def test_the_pipelines_and_the_server_abstain(t5, serve):  # noqa: F811
    request = {"state": CHINESE, "questions": QUESTIONS}
    assert SystemOnePipeline(t5, device="cpu")(request)["answers"]["team"]["choice"] is None
    with pytest.warns(UserWarning, match="cannot read"):
        decided = SystemOneDecisionPipeline(t5, device="cpu")(request)
    for answers in (decided, post(serve(t5), json=request).json()["answers"]):
        assert all(each["x_abstained"] and each["x_cannot_read"] == "state" for each in answers.values())
        assert (answers["refund"]["noul"], answers["team"]["confidence"], answers["mood"]["score"]) == (0.5, 0, 1)
        assert answers["team"]["choice"] in QUESTIONS["team"]["criteria"]


def test_the_functions_give_no_value(t5):
    with pytest.warns(UserWarning, match="1 of the rows could not be answered.*Row 1.*cannot read"):
        read, other = system_one.predict(t5, [STATE, CHINESE], QUESTIONS, probabilities=True)
    assert read["team.answer"] and [name for name, cell in other.items() if cell is not None] == ["error"]
    with pytest.raises(QuestionError, match="cannot read the Cyrillic in the instructions"):
        system_one.predict(t5, [STATE], {"q": TOPIC | {"instructions": "О чём это письмо?"}})
    with pytest.raises(ExtractionError, match="cannot read"):
        system_one.extract(t5, CHINESE, {"who": SIGNER})
    classifier = SystemOneClassifier(t5, calibrate=False).fit([STATE, STATE], ["card", "loan"])
    assert classifier.predict_proba([CHINESE]).tolist() == [[0.5, 0.5]]
    with pytest.raises(ValueError, match="Row 1 has no class"):
        classifier.predict([STATE, CHINESE])


def test_no_answer_counts_as_a_mistake_whatever_the_label(t5):
    rows = [{"text": CHINESE, "team": team, "who": None} for team in QUESTIONS["team"]["criteria"]]
    report = system_one.evaluate(t5, rows, TEAM | {"who": SIGNER})
    assert report.overall.accuracy.value == 0
    assert [(each.answer, each.confidence) for each in report.mistakes] == [(None, 0)] * 6


def test_the_commands_give_no_value(t5, cli, jsonl, tmp_path):
    t5.save_pretrained(folder := tmp_path / "t5")
    (file := tmp_path / "q.json").write_text(json.dumps(TEAM))
    shown = cli("ask", folder, CHINESE, "-q", file).stdout
    assert "no answer" in shown and "%" not in shown
    done = cli("batch", folder, jsonl([{"text": CHINESE}]), tmp_path / "out.csv", "-q", file)
    assert "1 of the rows could not be answered" in done.stderr
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[1].startswith('1,"","","",')


def speller():
    """An encoder that has Cyrillic only as letters."""
    tokenizer = word_pieces(ENGLISH)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    set_seed(0)
    backbone = AutoModel.from_config(AutoConfig.for_model("bert", vocab_size=len(tokenizer), **sizes))
    return SystemOneModel.from_backbone(backbone.eval(), tokenizer, backend="embedding")


def russian_rows(count, is_informative):
    draw, letters = random.Random(0), {"billing": "абв", "shipping": "эюя"}
    for label in ["billing", "shipping"] * (count // 2):
        own = letters[label] if is_informative else "абвэюя"
        yield {"text": " ".join("".join(draw.choices(own, k=5)) for _ in range(4)), "q": label}


def test_labelled_rows_can_show_that_a_script_is_read(tmp_path):
    assert speller().system_one("юяэ эюя", {"q": TOPIC})["answers"]["q"]["abstained"]
    result = system_one.calibrate(speller(), russian_rows(40, True), {"q": TOPIC}, tmp_path / "out")
    assert "So such rows are answered" in result.fit.notes[0]
    loaded = system_one.load(tmp_path / "out")
    assert loaded.system_one("юяэ эюя")["answers"]["q"]["choice"] == "shipping"
    assert loaded.system_one(CHINESE)["answers"]["q"]["choice"] is None
    assert loaded.system_one("юяэ эюя", {"other": CURRENCY})["answers"]["other"]["choice"] is None


@pytest.mark.parametrize(("count", "is_informative", "note"), [(40, False, "a guess is 50%"), (8, True, "too few")])
def test_rows_that_show_nothing_are_no_evidence(count, is_informative, note):
    result = system_one.calibrate(speller(), russian_rows(count, is_informative), {"q": TOPIC})
    assert note in result.fit.notes[0] and not result.model.calibration.priors
    assert result.model.system_one("юяэ эюя")["answers"]["q"]["choice"] is None


def test_training_teaches_options_that_were_not_read(t5, tmp_path):
    asked = {"q": TOPIC | {"criteria": ["billing", "退款"]}}
    rows = [{"text": f"card {number}", "q": ["billing", "退款"][number % 2]} for number in range(14)]
    trained = system_one.train(t5, rows, asked, tmp_path / "out", epochs=0.5, progress=False).model
    assert "abstained" not in trained.system_one("card")["answers"]["q"]
