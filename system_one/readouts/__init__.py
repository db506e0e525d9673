"""Ways to put a question to a backbone and to score what it would reply."""
