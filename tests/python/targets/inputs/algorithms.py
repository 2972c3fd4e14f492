"""A target that shows only its outputs, and uses real kernels' algorithms, in f32.

With FAULT=SCALE, the first softmax is scaled, but only while the graph has a single output.
"""

import os

import numpy as np
from tgdb.arrays import numpy_dtype
from tgdb.target import Target


def serial_sum(x):
    return np.cumsum(x, -1, dtype=np.float32)[..., -1]


def split_product(a, b):
    parts = np.array_split(np.arange(len(b)), 7)
    return sum(serial_sum(a[:, None, k] * b.T[None, :, k]) for k in parts)


def welford_variance(x):
    mean, squares = np.zeros((2, len(x)), np.float32)
    for count, column in enumerate(x.T, 1):
        step = column - mean
        mean += step / np.float32(count)
        squares += step * (column - mean)
    return squares / np.float32(x.shape[1] - 1)


def online_softmax(x):
    largest, total = x[:, 0].copy(), np.ones(len(x), np.float32)
    for column in x.T[1:]:
        larger = np.maximum(largest, column)
        total, largest = total * np.exp(largest - larger) + np.exp(column - larger), larger
    return np.exp(x - largest[:, None]) / total[:, None]


def flash_attention(q, k, v, dtype):
    largest, total, mixed = np.float32(-np.inf), 0, 0
    for first in range(0, len(k), 32):
        scores = q @ k[first : first + 32].T / np.sqrt(np.float32(q.shape[1]))
        larger = np.maximum(largest, scores.max(1, keepdims=True))
        weights, rescale, largest = np.exp(scores - larger), np.exp(largest - larger), larger
        total = total * rescale + weights.sum(1, keepdims=True)
        mixed = mixed * rescale + weights.astype(dtype).astype(np.float32) @ v[first : first + 32]
    return mixed / total


OPS = {
    "sum": serial_sum,
    "mm": split_product,
    "var": welford_variance,
    "softmax": online_softmax,
    "scaled_dot_product_attention": flash_attention,
    "tanh": np.tanh,
    "add": np.add,
}


class Algorithms(Target):
    def run(self, graph, switched_off):
        values = {value.name: value.data for value in graph.inputs}
        fault = float(os.environ.get("FAULT", 1)) if len(graph.outputs) == 1 else 1
        for node in graph.nodes:
            op, dtype = node.op.split(".")[0], numpy_dtype(node.results[0].dtype)
            names = [arg.name for arg in node.args.values() if hasattr(arg, "name")]
            operands = [values[name].astype(np.float32) for name in names]
            result = OPS[op](*operands, *[dtype] * ("attention" in op))
            if op == "softmax":
                result, fault = result * np.float32(fault), 1
            values[node.results[0].name] = np.asarray(result).astype(dtype)
        return [values[value.name] for value in graph.outputs]
