"""Both families' pipelines take what the stock ones take."""

import copy
import pickle

import pytest
import torch
from torch.utils.data import IterableDataset
from transformers.pipelines.pt_utils import KeyDataset

from hf_sedd import SEDDModel, convert
from hf_sedd.generation.pipeline import SEDDPipeline
from system_one.pipeline import SystemOnePipeline
from tests.compare import assert_same
from tests.hf_sedd.reference import FIXTURES, TOKENIZER
from tests.system_one.builders import OPTION_BUILDERS
from tests.system_one.tiny import QUESTIONS

TEXTS = ["A card", "Be", "It never came"]
# With one likeliest token at the one place, no draw can change a text.
ONE_SURE_TOKEN = {"max_new_tokens": 1, "steps": 1, "top_k": 1, "unmasking": "confidence"}
DUPLICATES = [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]


@pytest.fixture(scope="module")
def sedd_folder(tmp_path_factory):
    convert(FIXTURES / "hub-layout", folder := tmp_path_factory.mktemp("sedd"), tokenizer=TOKENIZER)
    return folder


@pytest.fixture(scope="module", params=["sedd", *OPTION_BUILDERS])
def pipe(request, sedd_folder):
    if request.param == "sedd":
        return SEDDPipeline(SEDDModel.from_pretrained(sedd_folder), **ONE_SURE_TOKEN)
    return SystemOnePipeline(OPTION_BUILDERS[request.param](), questions={"team": QUESTIONS["team"]})


@pytest.fixture(scope="module")
def one_by_one(pipe):
    return [pipe(text) for text in TEXTS]


class Stream(IterableDataset):
    def __iter__(self):
        return iter(TEXTS)


@pytest.mark.parametrize("container", [list, tuple])
def test_a_list_or_tuple_gives_a_list(pipe, one_by_one, container):
    assert_same(pipe(container(TEXTS)), one_by_one)
    assert pipe(container()) == []


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_generator_is_read_on_demand(pipe, one_by_one, batch_size):
    drawn = []
    outputs = iter(pipe((drawn.append(text) or text for text in TEXTS), batch_size=batch_size))
    first = next(outputs)
    assert drawn == TEXTS[: batch_size or 1]
    assert_same([first, *outputs], one_by_one)


def test_a_dataset_gives_outputs_that_can_be_counted_and_read_again(pipe, one_by_one):
    outputs = pipe(KeyDataset([{"text": text} for text in TEXTS], "text"), batch_size=2, num_workers=0)
    assert len(outputs) == 3
    assert_same([*outputs, *outputs], one_by_one * 2)
    assert_same(list(pipe(Stream())), one_by_one)


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_used_pipeline_can_be_copied(pipe, one_by_one, duplicate):
    assert_same(duplicate(pipe)(TEXTS), one_by_one)


@pytest.mark.parametrize("bad", [5, None, {"text": "A"}, ["A", 5]])
def test_sedd_refuses_what_is_not_text(sedd_folder, bad):
    with pytest.raises(ValueError, match="takes a text"):
        SEDDPipeline(SEDDModel.from_pretrained(sedd_folder), **ONE_SURE_TOKEN)(bad)


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_copy_of_a_compiled_sedd_model_writes_alike_and_is_independent(sedd_folder, duplicate):
    def write(model):
        return model.generate_text("To <mask:20>.", steps=4, seed=0)

    model = SEDDModel.from_pretrained(sedd_folder)
    expected = write(model)
    model.compile(backend="eager")
    sharing_weights = duplicate(model)
    for weight in model.parameters():
        torch.nn.init.zeros_(weight)
    assert write(sharing_weights) == expected
