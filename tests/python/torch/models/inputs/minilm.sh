#!/bin/sh
# Holds ONNX Runtime against ref on all-MiniLM-L6-v2: as tgdb exports it, and as it is published.
# Usage: minilm.sh TGDB FOLDER. The model is downloaded to that folder, unless it is there.
set -eu
tgdb=$1
model=$2/onnx/model.onnx
python=${TGDB_PYTHON:-python3}
agree=$(dirname "$0")/../../../onnx/inputs/agree.py

test -f "$model" || "$python" -c 'import sys, huggingface_hub
huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", local_dir=sys.argv[1])' "$2"
"$tgdb" diff "$model" --on onnxruntime
"$python" "$agree" "$tgdb" "$model" --set batch_size=3 --set sequence_length=37
