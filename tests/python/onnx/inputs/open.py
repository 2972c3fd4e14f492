"""Prints each model's ops, and why ONNX Runtime cannot open it with optimisations."""

import sys

import onnx
import onnxruntime

plain = onnxruntime.SessionOptions()
plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
for path in sys.argv[1:]:
    onnx.checker.check_model(path, full_check=True)
    onnxruntime.InferenceSession(path, plain)
    try:
        onnxruntime.InferenceSession(path)
    except Exception as error:
        print(f"{' '.join(node.op_type for node in onnx.load(path).graph.node)}: {error}")
