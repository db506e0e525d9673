"""A transformers model that audits itself on loading, and is saved together with its code."""
