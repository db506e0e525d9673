"""A small model that learns from a large one's answers to unlabelled rows."""
