"""The question types: what each accepts, and how its probabilities become an answer."""
