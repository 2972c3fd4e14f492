-- The data of each shell dtype survives a .tg file, a safetensors file beside that, and MLIR.
-- RUN: tgdb lua %s
local tg = require "tg"

local function graph_of(dtypes, length)
    local lines, names, numbers = { "tg 1" }, {}, {}
    for place = 1, length do
        numbers[place] = place % 7
    end
    for place, dtype in ipairs(dtypes) do
        names[place] = "x" .. place
        numbers[1] = dtype == "u64" and "18446744073709551615" or 1
        lines[place + 1] = ("input x%d: %s[%d] = [%s]"):format(place, dtype, length, table.concat(numbers, ","))
    end
    return tg.parse(table.concat(lines, "\n") .. "\noutput " .. table.concat(names, ", "))
end

local function contents(graph)
    local texts = {}
    for place, output in ipairs(graph:outputs()) do
        texts[place] = output.dtype .. table.concat(tg.value(graph, output.name).values, " ")
    end
    return table.concat(texts, "\n")
end

local in_mlir = { "u16", "u32", "u64", "f8e4m3fn", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz", "f8e8m0", "f4e2m1" }
local all = { "f8e5m3", "f4e2m1x2", table.unpack(in_mlir) }
for path, dtypes in pairs { ["saved.tg"] = all, ["saved.mlir"] = in_mlir } do
    for _, length in ipairs { 8, 4000 } do
        local graph = graph_of(dtypes, length)
        graph:save(path)
        assert(contents(tg.load(path)) == contents(graph), path)
    end
end

local header = '{"x":{"dtype":"F4","shape":[1,4],"data_offsets":[0,2]}}'
assert(io.open("pairs.safetensors", "wb")):write(("<s8"):pack(header), "\x21\xf7"):close()
local both = tg.parse [[tg 1
input numbers: f4e2m1[1, 4] = file("pairs.safetensors", "x")
input bytes: f4e2m1x2[1, 2] = file("pairs.safetensors", "x")
output numbers, bytes]]
assert(contents(both) == "f4e2m10.5 1.0 6.0 -6.0\nf4e2m1x233 247", contents(both))
