"""System One over HTTP, in the protocol that TypeSafe's clients speak."""
