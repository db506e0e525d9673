"""A few made-up rows in the layout of each public set that the benchmarks read."""

import json
import shutil
from itertools import cycle

import numpy as np
from onnx import numpy_helper, parser
from tokenizers import Tokenizer

from benchmarks.languages import LANGUAGES
from benchmarks.windows import TOPICS
from tests.hub_audit.libraries import write_files

INTENTS = [*TOPICS, "refund", "greeting"]
VALUES = {
    "person_name": ["Ana", "Tom", "Eva", "Raj", "Mia"],
    "amount_of_money": ["$5", "$12", "$30", "$44", "$90"],
    "date": [f"{day} May 2026" for day in range(1, 6)],
}
BANKING = ["card", "refund", "loan"]
LONG_ENOUGH_FOR_GAPS = " ".join(["thank you for"] * 8)
PLAY = "FIRST:\nTo be, or not to be. Say {0}.\n\nSECOND:\nI thank you for the card. Is it {0}?\n\n"
AS_LETTERS = str.maketrans("0123456789", "abcdefghij")  # the demo model knows hardly a digit


def nlupp_sentences():
    sentences = [{"text": f"my {intent}", "intents": [intent]} for intent in INTENTS]
    for slot, values in VALUES.items():
        for value in values:
            found = {"text": value, "value": value, "span": [4, 4 + len(value)]}
            sentences.append({"text": f"for {value} please", "slots": {slot: found}})
    return sentences


def write_data(folder):
    ontology = {
        "intents": {intent: {"description": f"is the intent to ask about a {intent}?"} for intent in INTENTS},
        "slots": {slot: {"description": f"What is the {slot}?"} for slot in VALUES},
    }
    texts = [f"{intent} {number},{intent}" for number in range(10) for intent in BANKING]
    banking = "\n".join(["text,category", *texts, f"{LONG_ENOUGH_FOR_GAPS},card"])
    tweets = (f"{number}\t{rating}\ttweet {number}" for number, rating in zip(range(36), cycle([-2, 0, 2])))
    case = {"state": "My card is late.", "question": {"type": "noul", "instructions": "Is it late?"}, "answer": True}
    files = {
        "banking77/categories.json": json.dumps(BANKING),
        "banking77/train.csv": banking,
        "banking77/test.csv": banking,
        "vader/tweets_GroundTruth.txt": "\n".join(tweets),
        "nlupp/ontology.json": json.dumps(ontology),
        "tinyshakespeare.txt": "".join(PLAY.format(str(number * 7919).translate(AS_LETTERS)) for number in range(20)),
        "crossner/politics.test.txt": "Ana\tB-person\nwon\tO\n\nNobody\tO\nlost\tO\n",
        "goemotions/labels.txt": "joy\nanger\nneutral",
        "cases.jsonl": json.dumps(case),
    }
    files |= {f"nlupp/{domain}/fold{fold}.json": "[]" for domain in ("banking", "hotels") for fold in range(20)}
    files |= {f"nlupp/banking/fold{fold}.json": json.dumps(nlupp_sentences()) for fold in (0, 10)}
    files.setdefault("crossner/politics.dev.txt", files["crossner/politics.test.txt"])
    files |= {f"goemotions/{split}.tsv": "Hooray\t0\ta\nWell\t2\tb" for split in ("dev", "test")}
    requests = "# text = rain?\n# intent = weather/find\n\n# text = 播放音乐\n# intent = PlayMusic\n"
    files |= {f"xsid/{language}.{split}.conll": requests for language in LANGUAGES for split in ("valid", "test")}
    return write_files(folder, {name: text.encode() for name, text in files.items()})


def write_encoder_graphs(folder, tokenizer_file):
    """A repo of a sentence encoder's ONNX graphs, whose network only looks up each token's vector."""
    (folder / "onnx").mkdir(parents=True)
    shutil.copy(tokenizer_file, folder)
    tokens = Tokenizer.from_file(str(tokenizer_file)).get_vocab_size()
    table = numpy_helper.from_array(np.random.default_rng(0).random((tokens, 4), np.float32), "table")
    model = parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        "encoder (int64[r, t] input_ids, int64[r, t] attention_mask, int64[r, t] token_type_ids) "
        "=> (float[r, t, 4] states) { states = Gather(table, input_ids) }"
    )
    model.graph.initializer.append(table)
    for name in ("model.onnx", "model_quantized.onnx"):
        (folder / "onnx" / name).write_bytes(model.SerializeToString())
