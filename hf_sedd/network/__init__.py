"""The DDiT network that estimates the scores."""
