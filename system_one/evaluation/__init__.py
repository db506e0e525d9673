"""Judging a model or a fit on labelled rows: figures, reports and comparisons."""
