"""Kinds of backbone. Each fills the slots of a tree of tokens, and `base` says what else it owes the engine."""
