"""Causal language models: every token that prompts share is read once."""
