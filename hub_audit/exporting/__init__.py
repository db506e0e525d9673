"""From torch modules to the ONNX graphs of an exported artifact. It needs the onnx extra."""
