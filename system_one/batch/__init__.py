"""Answering a whole file of rows: streamed, in order, resumable, and shared among processes."""
