"""ONNX files, and ONNX Runtime as a target. Nothing here needs PyTorch."""
