"""Writes NAME.onnx for each graph NAME in the files that are given, in ONNX's syntax.

An input whose name starts with `w` becomes an initializer, with random positive or signed values.
With --external, those go to NAME.data.
"""

import sys
from pathlib import Path

import numpy as np
import onnx

text = "".join(Path(word).read_text() for word in sys.argv[1:] if word != "--external")
for source in text.split("<ir_version")[1:]:
    model, random = onnx.parser.parse_model(f"<ir_version{source}"), np.random.default_rng(0)
    for info in [own for own in model.graph.input if own.name.startswith("w")]:
        values = random.normal(0, 0.3, [dim.dim_value for dim in info.type.tensor_type.shape.dim])
        values = abs(values) + 0.5 if "positive" in info.name else values
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), info.name))
        model.graph.input.remove(info)
    name, is_external = model.graph.name, "--external" in sys.argv
    onnx.save(model, f"{name}.onnx", save_as_external_data=is_external, location=f"{name}.data")
