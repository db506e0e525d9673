"""Teaching a backbone the task, at the very slots that inference reads."""
