"""From an artifact to one whose network is an ONNX graph."""
