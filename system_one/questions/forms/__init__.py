"""Questions as files, classes and schemas. No artifact carries this."""
