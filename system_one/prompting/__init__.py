"""From a state and its questions to tokens."""
