"""What both families' training commands share: resumable runs of the transformers Trainer."""
