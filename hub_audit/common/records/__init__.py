"""Files of records, as users save them: both families read their rows through `formats`."""
