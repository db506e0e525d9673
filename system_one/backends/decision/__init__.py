"""transformers' decision models."""
