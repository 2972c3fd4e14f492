"""Writes models that must be refused, into the folder `models`."""

from pathlib import Path

import numpy as np
import onnx

HEAD = '<ir_version: 9, opset_import: ["" : 18, "local" : 1]> g (float[2] x) => (float[2] y)'
Path("models").mkdir()


def model(body, rest=""):
    return onnx.parser.parse_model(f"{HEAD} {{ {body} }} {rest}")


def write(name, proto):
    Path(f"models/{name}.onnx").write_bytes(proto.SerializeToString())


def with_data_at(location):
    proto = model("y = Add(x, w)")
    tensor = proto.graph.initializer.add(name="w", data_type=1, dims=[2], data_location=1)
    tensor.external_data.add(key="location", value=location)
    return proto


Path("outside.data").write_bytes(np.ones(2, np.float32).tobytes())
Path("models/link.data").symlink_to("../outside.data")
Path("models/short.data").write_bytes(b"1234")
write("parent", with_data_at("../outside.data"))
write("absolute", with_data_at(str(Path("outside.data").resolve())))
for name in ("link", "short", "absent"):
    write(name, with_data_at(f"{name}.data"))
Path("models/cut.onnx").write_bytes(model("y = Relu(x)").SerializeToString()[:-20])
garbled = model("y = Relu(x)").SerializeToString().replace(b"\x01x", b"\x01\xff")
Path("models/garbled.onnx").write_bytes(garbled)
write("dangling", model("y = Add(x, z)"))
write("mistyped", model("c = Constant<value_floats = [1.0, 2.0, 3.0]>()\ny = Add(x, c)"))
write("endless", model("y = local.F(x)", '<domain: "local"> F (a) => (b) { b = local.F(a) }'))
write("unknown", model("y = local.Mystery(x)"))

odd = model("y = Relu(x)")
odd.graph.input[0].name = odd.graph.node[0].input[0] = 'output"\nexpect x = ('
write("odd", odd)
