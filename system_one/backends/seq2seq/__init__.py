"""Encoder-decoder models, such as flan-t5."""
