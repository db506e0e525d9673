import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from tests.hub_audit.modeling_toy import ToyConfig, ToyModel


def tiny_model(seed=0, **settings):
    torch.manual_seed(seed)
    model = ToyModel(ToyConfig(**settings)).eval()
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate("?abcdefg")}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    model.tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, unk_token="?", pad_token="?")
    return model
