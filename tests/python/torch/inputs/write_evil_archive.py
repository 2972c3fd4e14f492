"""An archive whose example inputs would write a file if they were unpickled."""

import io
import zipfile
from pathlib import Path

import torch


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


torch.export.save(torch.export.export(torch.nn.ReLU(), (torch.ones(2),)), "plain.pt2")
payload = io.BytesIO()
torch.save(Payload(), payload)
with zipfile.ZipFile("plain.pt2") as plain, zipfile.ZipFile("evil.pt2", "w") as evil:
    for name in plain.namelist():
        evil.writestr(name, payload.getvalue() if "sample_inputs" in name else plain.read(name))
