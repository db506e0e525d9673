"""What `calibrate` learns from unlabelled rows, on an encoder whose every text is one word with a known vector."""

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from torch.nn.functional import normalize
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

import system_one
from system_one import SystemOneModel
from system_one.evaluation.drift import Sighting, counted
from system_one.fitting.self_training import SelfTraining
from system_one.questions.registry import parse_question

NAMES = ["cards", "loans", "fees", "low", "medium", "high"]
TOPIC = {"topic": {"type": "choice", "criteria": NAMES[:3]}}
ROWS, WIDTH = 300, 48


def word(option, number):
    return "".join("bcdfghjklm"[int(digit)] for digit in f"{option}{number:03}")


@pytest.fixture(scope="module")
def encoder():
    """Each topic's rows scatter around an axis of its own. Its name points there only in part."""
    draw = torch.Generator().manual_seed(0)
    axes = torch.eye(WIDTH)
    vectors = {"[UNK]": axes[10], "red": axes[11], "seven": axes[12]}
    for place, name in enumerate(NAMES):
        vectors[name] = 0.3 * axes[place % 3] + axes[20 + place]
    for option in range(3):
        scattered = axes[option] + axes[5] + 0.17 * torch.randn(ROWS, WIDTH, generator=draw)
        vectors |= {word(option, number): vector for number, vector in enumerate(scattered)}
    words = Tokenizer(models.WordLevel({each: index for index, each in enumerate(vectors)}, "[UNK]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    backbone = BertModel(BertConfig(vocab_size=len(vectors), hidden_size=WIDTH, num_hidden_layers=0))
    backbone.embeddings.LayerNorm = torch.nn.Identity()
    with torch.no_grad():
        for weight in backbone.parameters():
            weight.zero_()
        backbone.embeddings.word_embeddings.weight.copy_(torch.stack(list(vectors.values())))
    tokenizer, wording = PreTrainedTokenizerFast(tokenizer_object=words), {"unrelated": ["red", "seven"]}
    return SystemOneModel.from_backbone(backbone, tokenizer, backend="embedding", wording=wording)


def rows(counts, start=0, labelled=0):
    return [
        {"text": word(option, start + number), "topic": NAMES[option] if number < labelled else None}
        for option, count in enumerate(counts)
        for number in range(count)
    ]


def accuracy(model, counts):
    test = rows(counts, start=200, labelled=100)
    return system_one.evaluate(model, test, TOPIC, progress=False).overall.accuracy.value


@pytest.mark.parametrize("counts", [(60, 60, 60), (180, 40, 20)], ids=["even", "skewed"])
@pytest.mark.parametrize("labelled", [0, 1])
def test_unlabelled_rows_teach_the_topics_whatever_their_shares(encoder, counts, labelled):
    result = system_one.calibrate(encoder, rows(counts, labelled=labelled), TOPIC, progress=False)
    shares = [count // 2 for count in counts]
    assert accuracy(encoder, shares) < 0.87 and accuracy(result.model, shares) > 0.94
    assert "Its accuracy is not known" in result.fit.notes[0]


def test_a_rare_option_does_not_take_over_a_whole_clump_of_a_common_one():
    """The first of eight options has most rows, in two clumps. One clump is nearly as like the second option."""
    axes, draw = torch.eye(WIDTH), torch.Generator().manual_seed(0)
    clumps = [(0, axes[0] + axes[8], 120), (0, 0.67 * axes[0] + 0.5 * axes[1] + 0.5 * axes[9], 60)]
    clumps += [(option, axes[option] + axes[10 + option], 5) for option in range(1, 8)]
    truth = torch.tensor([option for option, _, count in clumps for _ in range(count)])
    centres = torch.stack([centre for _, centre, count in clumps for _ in range(count)])
    seen, unseen = (normalize(centres + 0.1 * torch.randn(centres.shape, generator=draw)) for _ in range(2))

    learning = SelfTraining(seen, torch.zeros(0, 8), axes[:8], scale=20.0, unrelated=0.0)
    head = learning.fit(torch.zeros(0, dtype=torch.bool), trusts_labels=False)
    is_right = head.scores(unseen).argmax(1) == truth
    assert is_right[:120].all() and is_right[180:].all() and is_right[120:180].sum() > 40


def test_labels_of_some_options_and_unlabelled_rows_teach_them_all(encoder):
    labelled = rows((8, 8, 0), start=100, labelled=8)
    alone, beside = (
        system_one.calibrate(encoder, labelled + more, TOPIC, progress=False) for more in ([], rows([60] * 3))
    )
    assert accuracy(beside.model, [100] * 3) > max(0.97, accuracy(alone.model, [100] * 3) + 0.03)


def test_labels_that_contradict_the_clusters_names_win(encoder):
    labelled = [row | {"topic": NAMES[(NAMES.index(row["topic"]) + 1) % 3]} for row in rows([10] * 3, 100, 10)]
    model = system_one.calibrate(encoder, labelled + rows([60] * 3), TOPIC, progress=False).model
    assert model.system_one(word(0, 250))["answers"]["topic"]["choice"] == "loans"


def test_labels_alone_say_that_they_replace_what_unlabelled_rows_taught(encoder):
    model = system_one.calibrate(encoder, rows([20] * 3), TOPIC, progress=False).model
    notes = system_one.calibrate(model, rows([5] * 3, 100, 5), progress=False).fit.notes
    assert any("what unlabelled rows taught it is replaced" in note for note in notes)


def test_unlabelled_rows_do_not_make_it_sure_of_a_matter_of_degree(encoder):
    question = {"urgency": {"type": "score", "criteria": NAMES[3:]}}
    texts = [{"text": row["text"]} for row in rows([60] * 3)]
    model = system_one.calibrate(encoder, texts, question, progress=False).model
    assert model.system_one(word(0, 250))["answers"]["urgency"]["abstained"]


def test_the_usual_answers_are_those_of_rows_that_the_fit_has_not_seen(encoder):
    given, question = rows([10] * 3), parse_question(TOPIC["topic"])
    model = system_one.calibrate(encoder, given, TOPIC, progress=False).model
    (usual,) = model.calibration.usual.values()
    replies = model.system_one_batch([(row["text"], None) for row in given])
    flattered = counted(Sighting.of(question, reply["answers"]["topic"]) for reply in replies)

    def sureness(counts):
        return sum(float(edge) * count for edge, count in counts.confidence.items())

    assert usual.rows == 30 and sureness(usual) < sureness(flattered)
