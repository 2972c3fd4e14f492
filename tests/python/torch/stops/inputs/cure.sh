#!/bin/sh
# An editor that takes back the fault of wrong_fusion.py, in C++ and in Triton.
sed -i 's/\.cos(/.sin(/' "$1"
