"""The layouts in which SEDD checkpoints are found."""
