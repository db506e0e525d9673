"""From a checkpoint to an artifact, and from an artifact to a loaded model."""
