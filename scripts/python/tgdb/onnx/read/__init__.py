"""From an ONNX model to .tg text."""
