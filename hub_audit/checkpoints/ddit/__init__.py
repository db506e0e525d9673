"""Recognise the DDiT, the network of SEDD and its successors, by its tensors and its config."""
