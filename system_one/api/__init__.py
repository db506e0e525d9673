"""The functions that `system_one` exports for data frames, schemas and notebooks. The commands call them too."""
