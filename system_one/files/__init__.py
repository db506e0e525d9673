"""The files that users write: questions, rows and labels."""
