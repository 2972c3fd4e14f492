# Checks that includes point only down the list of layers. Takes the source files as arguments.

BEGIN {
    count = split("repl lua step io judge reduce target emit lower ref format ir tensor base", layers, " ")
    for (i = 1; i <= count; i++)
        depth[layers[i]] = i
}

function layer_of(path) {
    sub(/^core\//, "", path)
    sub(/\/.*/, "", path)
    return path
}

function complain(message) {
    printf "%s:%d: %s\n", FILENAME, FNR, message
    failed = 1
}

FNR == 1 && !(layer_of(FILENAME) in depth) {
    complain("this folder is not in the list of layers")
}

/^#include "/ {
    split($0, parts, "\"")
    own = layer_of(FILENAME)
    used = layer_of(parts[2])
    if (parts[2] ~ /\.\./)
        complain("name the layer in place of '..'")
    else if ((used in depth) && (own in depth) && depth[used] < depth[own])
        complain(own " must not include " used ", which is above it")
}

FILENAME ~ /^core\// && /^#include <(lua|lauxlib|lualib|histedit)\.h>/ {
    complain("core knows neither Lua nor the terminal")
}

END {
    exit failed
}
