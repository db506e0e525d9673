"""From a prompt or a text with gaps to samples."""
