"""Find, inspect and convert checkpoints without running anything that they name."""
