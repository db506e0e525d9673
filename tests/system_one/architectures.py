"""A tiny random model of any architecture, and a verdict on how System One reads it."""

import torch
from torch.testing import assert_close
from transformers import MODEL_FOR_MULTIMODAL_LM_MAPPING, AutoConfig, AutoModelForCausalLM, AutoModelForMultimodalLM

from system_one import SystemOneModel
from system_one.wrapping.wrap import wrap
from tests.system_one.tiny import QUESTIONS, STATE, tiny_tokenizer

MAX_PARAMETERS = 30_000_000
LAYERS = 4
REPLIES = {
    "refund": [" No", " Yes"],
    "team": ["billing", 'card"', "card arrival: it never came"],
    "mood": ["calm", "annoyed", "furious"],
}

_DEPTHS = "num_hidden_layers n_layer n_layers num_layers decoder_layers encoder_layers depth"
_NAMES_BY_SIZE = {
    1: "num_expert_group n_group topk_group n_groups mamba_n_groups first_k_dense_replace",
    2: "num_experts_per_tok num_experts_per_token moe_topk moe_k top_k_experts",
    4: f"""{_DEPTHS} num_attention_heads n_head n_heads num_heads decoder_attention_heads encoder_attention_heads
        attention_heads num_key_value_heads num_experts num_local_experts n_routed_experts moe_num_experts
        linear_num_key_heads linear_num_value_heads linear_num_heads num_blocks swa_num_attention_heads
        swa_num_key_value_heads zero_expert_num""",
    8: "rotary_dim qk_rope_head_dim qk_nope_head_dim state_size mamba_d_state ssm_state_size mamba_n_heads",
    16: """head_dim v_head_dim qk_head_dim kv_channels kv_lora_rank q_lora_rank linear_key_head_dim global_head_dim
        linear_value_head_dim mamba_d_head mamba_chunk_size hidden_size_per_layer_input linear_head_dim index_head_dim
        swa_head_dim d_head""",
    64: """hidden_size n_embd d_model emb_dim embed_dim embedding_size word_embed_proj_dim intermediate_size n_inner
        ffn_dim ffn_hidden_size decoder_ffn_dim encoder_ffn_dim d_ff dff d_inner moe_intermediate_size lru_width
        shared_expert_intermediate_size shared_intermediate_size expert_ffn_hidden_size intermediate_size_mlp
        embedding_dim dim_model_base hidden_size_global adapter_in_dim adapter_out_dim
        adapter_input_size adapter_output_size base_channels hidden_channels
        shared_experts_intermediate_size""",
    1024: "vocab_size vocab_size_per_layer_input unpadded_vocab_size encoder_hash_byte_group_vocab",
    2048: "max_position_embeddings n_positions max_seq_len max_target_positions",
}
SIZES = {name: size for size, names in _NAMES_BY_SIZE.items() for name in names.split()}
SIZES |= {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 2}
# Shorter than the prompts, so that a fast way which overlooks one is found out.
_WINDOWS = """sliding_window sliding_window_size window_size attention_chunk_size attention_window_size keep_window_size
    local_attention local_attention_window_len index_topk"""
WINDOWS = dict.fromkeys(_WINDOWS.split(), 24)

# What the sizes above leave inconsistent, or at a default that cannot run.
_LATENT = {"head_dim": 8}
_GEMMA3N = {"intermediate_size": 64, "num_kv_shared_layers": 2}
# With few heads an indexer's scores tie, and which token it then picks depends on the text's length.
_INDEXER = {"indexer_n_heads": 32, "indexer_kv_heads": 1, "indexer_head_dim": 16}
_INDEXER |= {"indexer_budget": 24, "indexer_compress_ratio": 4}
_SLIDING = "num_attention_heads num_key_value_heads q_lora_rank kv_lora_rank head_dim qk_nope_head_dim v_head_dim"
_ZAMBA = {"attention_hidden_size": 128, "attention_head_dim": 32}
CHANGES = {
    **dict.fromkeys(["axk1", "deepseek_v3", "longcat_flash", "youtu", "sarvam_mla"], _LATENT),
    **{name: {"head_dim": 16} for name in ["hunyuan_v1_dense", "hunyuan_v1_moe", "ministral"]},
    "cohere_compass_text": {"rope_parameters": {"full_attention": {"rope_type": "default", "rope_theta": 1e4}}},
    "dbrx": {"attn_config": {"kv_n_heads": 4, "rope_theta": 1e4, "clip_qkv": 8.0}},
    "deepseek_v2": {"num_experts_per_tok": 2},
    "doge": {"keep_window_size": 2048},  # past it, repeated tokens tie, and its own pass depends on the length
    "dory": {"n_input_layers": 1, "n_recurrent_layers": 2, "n_output_layers": 1, "layer_types": None},
    "dots1": {"n_routed_experts": 4, "n_shared_experts": 1, "num_experts_per_tok": 2},
    "dots3_note_text": _LATENT | {f"swa_{name}": SIZES[name] for name in _SLIDING.split()},
    "emu3": {"vocabulary_map": {"<image>": 1000, "<|extra_200|>": 1001, "<|visual token 000000|>": 1002}},
    "emu3_vqgan": {"channel_multiplier": [1, 1], "attn_resolutions": [], "codebook_size": 16},
    "falcon_h1": {"mamba_d_ssm": 128},
    "gemma3n_text": _GEMMA3N,
    "kolibri1_1": {"index_layers": [1, 3], "index_num_heads": 1, "index_num_local_tokens": 8},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 2},
    "mamba2": {"num_heads": 8},
    "mimo_v2_flash": {"num_key_value_heads": 2, "head_dim": 24},
    "nemotron": {"num_key_value_heads": 4},
    "qwen4_exp_text": _INDEXER,
    "reformer": {"is_decoder": True, "axial_pos_embds_dim": [32, 32], "hash_seed": 0, "num_buckets": 4},
    "xmod": {"default_language": "en_XX"},
    "zamba": _ZAMBA,
    "zamba2": _ZAMBA | {"mamba_headdim": 16, "hybrid_layer_ids": [1, 3], "kv_channels": 32},
    "zaya": {"num_experts_per_tok": 1},
}


def shrunk(model_type, **changes):
    """Raises unless transformers can build it and run it."""
    settings = _shrink(AutoConfig.for_model(model_type).to_dict()) | changes
    config = AutoConfig.for_model(**settings | {"model_type": model_type})
    auto_class = AutoModelForMultimodalLM if type(config) in MODEL_FOR_MULTIMODAL_LM_MAPPING else AutoModelForCausalLM
    with torch.device("meta"):
        if (size := auto_class.from_config(config).num_parameters()) > MAX_PARAMETERS:
            raise MemoryError(f"It still has {size:,} parameters.")
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = auto_class.from_config(config, dtype=torch.float32).eval()
        for weight in model.parameters():
            if weight.ndim > 1 or not weight.any():  # large enough for every token to move the answers
                weight.normal_(std=0.1)
    assert _logits(model, torch.arange(20, 60)[None]).isfinite().all()
    return model


def _shrink(settings):
    depth = next((settings[name] for name in _DEPTHS.split() if settings.get(name)), None)
    small = {}
    for name, value in settings.items():
        if name == "per_layer_config" and value:
            continue  # worked out again from the kinds of layer
        if isinstance(value, dict):
            value = _shrink(value)
        elif isinstance(value, list) and len(value) == depth:
            kinds = [kind for index, kind in enumerate(value) if kind not in value[:index]]
            value = (kinds * LAYERS)[:LAYERS]
        elif type(value) is int:
            value = (SIZES | WINDOWS).get(name, value)
        small[name] = value
    return small | CHANGES.get(settings.get("model_type"), {})


@torch.no_grad()
def _logits(model, ids):
    return model(input_ids=ids, use_cache=False).logits[0]


def by_whole_prompts(engine, state, name, model=None):
    """One plain forward pass for each option, tokenised in one piece."""
    scores = []
    for reply in REPLIES[name]:
        prompt = engine.render(state, QUESTIONS[name]) + reply
        ids = engine.tokenizer(prompt, return_tensors="pt", add_special_tokens=False).input_ids
        log_probs = _logits(model or engine.model, ids)[:-1].double().log_softmax(-1)
        scores.append(log_probs.gather(-1, ids[0, 1:, None]).sum())
    return torch.stack(scores).log_softmax(0)


def assert_reads_like_whole_prompts(engine, states, model=None):
    for state, reading in zip(states, engine.run([(state, QUESTIONS) for state in states]), strict=True):
        for name, (found,) in reading.probabilities.items():
            expected = by_whole_prompts(engine, state, name, model)
            assert_close(torch.tensor(found).double().log(), expected, atol=2e-3, rtol=0)


def looks_ahead(model):
    """Whether a position's logits depend on the tokens after it, or on how many there are."""
    ids = torch.arange(20, 340)[None]
    whole = _logits(model, ids)
    return any((whole[:length] - _logits(model, ids[:, :length])).abs().max() > 1e-3 for length in (5, 200))


def verdict(backbone, folder):
    """The outcome and its detail, by way of `wrap` and the saved artifact. Raises if an answer is wrong."""
    backbone.save_pretrained(folder / "backbone")
    tiny_tokenizer().save_pretrained(folder / "backbone")
    try:
        wrap(folder / "backbone", folder / "artifact", backend="causal", codes=None, list_options=None)
    except ValueError as error:
        if not looks_ahead(backbone):
            raise
        return "refused", str(error)
    assert not looks_ahead(backbone), "it is accepted, though it looks ahead"
    engine = SystemOneModel.from_pretrained(folder / "artifact").engine
    # A buffer that no file holds must be worked out again. Left as it is, it often looks like a number.
    assert_close(dict(engine.model.named_buffers()), dict(backbone.named_buffers()))
    engine = type(engine)(engine.model, engine.tokenizer)
    assert_reads_like_whole_prompts(engine, [STATE, "Short."], backbone)
    assert_reads_like_whole_prompts(engine, [STATE * 12], backbone)  # long enough to be read in pieces
    return "exact", "packed" if engine.backend.packs else "continued" if engine.backend.continues else "whole"
