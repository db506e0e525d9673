"""Training and fine-tuning on the transformers Trainer."""
