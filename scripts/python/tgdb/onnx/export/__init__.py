"""From a graph of ATen ops to an ONNX model."""
