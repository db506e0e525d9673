"""Rows and their labels, from files and frames, and the one table of results with its writers."""
