"""The parts of `scan`: walking folders, grouping their files into models, and reading what lies beside them."""
