"""Holds ONNX Runtime on a model's own file against `ref` on its import.

Usage: agree.py TGDB MODEL [FLAG...]
"""

import base64
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

tgdb, model, *flags = sys.argv[1:]


def ask(*words):
    return subprocess.run([tgdb, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


with tempfile.TemporaryDirectory() as folder:
    graph, copy = f"{folder}/graph.tg", f"{folder}/copy.onnx"
    ask("import", model, "-o", graph, *flags)
    ask("export", graph, "-o", copy)
    ours = json.loads(ask("run", graph, "--on", "ref", "--json"))["outputs"]
    kept = onnx.load_model_from_string(Path(copy).read_bytes()).metadata_props
    tensors = [onnx.TensorProto.FromString(base64.b64decode(entry.value)) for entry in kept]
    inputs = [onnx.numpy_helper.to_array(tensor, folder) for tensor in tensors]
    for label, path in (("original", model), ("exported", copy)):
        session = onnxruntime.InferenceSession(path)
        names = [own.name for own in session.get_inputs()]
        theirs = session.run(None, dict(zip(names, inputs)))
        assert len(ours) == len(theirs)
        for own, other in zip(ours, theirs):
            assert own["shape"] == list(other.shape), (own["name"], own["shape"], other.shape)
            values = np.array(own["values"], float).reshape(other.shape)
            np.testing.assert_allclose(other, values, rtol=1e-4, atol=2e-5, err_msg=own["name"])
        print(f"{label}: {len(ours)} outputs agree; the first is {ours[0]['shape']}")
