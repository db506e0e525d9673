"""Joining a model's modules into the one file that its artifact carries."""
