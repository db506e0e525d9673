"""What the model families share, though it has nothing to do with auditing."""
