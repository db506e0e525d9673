"""Measuring a model on labelled rows, and calibrating it."""
