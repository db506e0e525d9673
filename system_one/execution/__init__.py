"""From a tree of tokens to the log-probabilities at its slots, reading every shared token once."""
