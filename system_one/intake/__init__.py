"""Questions as users hold them: in a file, a list, a class or a schema. Artifacts do not carry this package."""
