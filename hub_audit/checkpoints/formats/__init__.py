"""One module for each way that tensors are stored. `hub_audit.checkpoints.reader` chooses among them."""
