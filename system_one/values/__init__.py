"""Numbers, dates and words as people write them. Nothing here imports torch."""
