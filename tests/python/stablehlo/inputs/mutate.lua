-- Reads damaged copies of files in StableHLO for so long. Each must be read and run, or refused with a reason.
-- Usage: mutate.lua SECONDS FILE...
local tg = require "tg"

local NUMBERS = { "0", "1", "2", "3", "7", "-1", "64", "9223372036854775807" }
local TOKEN = "%%?[%w_.]+"

local function pick(list)
    return list[math.random(#list)]
end

local function kind_of(token)
    local is_type, is_number = token:match "^[iuf]%d+$", token:match "^%d"
    return token:match "^%%" or token:match "^%a+%." or is_type and "type" or is_number and "number" or "word"
end

---Puts another token of the same kind in the place of one, also where it is a part of a shape.
local function mutated(text)
    local places, alike = {}, {}
    for first, token, after in text:gmatch("()(" .. TOKEN .. ")()") do
        local kind = kind_of(token)
        alike[kind] = alike[kind] or {}
        table.insert(alike[kind], token)
        table.insert(places, { first = first, after = after, token = token, kind = kind })
    end
    local own = pick(places)
    local is_extreme = own.kind == "number" and math.random(2) == 1
    local other = is_extreme and own.token:gsub("%d+", pick(NUMBERS), 1) or pick(alike[own.kind])
    if math.random(3) == 1 then -- everywhere, so that the types still agree
        return (text:gsub(TOKEN, { [own.token] = other }))
    end
    return text:sub(1, own.first - 1) .. other .. text:sub(own.after)
end

local texts, counts, start = {}, { read = 0, refused = 0 }, tg.clock()
for place = 2, #arg do
    local file <close> = assert(io.open(arg[place]))
    texts[#texts + 1] = file:read("a"):gsub("//[^\n]*", "")
end
while tg.clock() - start < tonumber(arg[1]) do
    assert(io.open("damaged.mlir", "w")):write(mutated(pick(texts))):close()
    local is_read, why = pcall(function()
        tg.diff(tg.load "damaged.mlir", { on = "ref" })
    end)
    why = is_read and "" or tostring(why)
    assert(not why:find "bridge failed" and not why:find "internal" and not why:find "SIG[^N]", why)
    counts[is_read and "read" or "refused"] = counts[is_read and "read" or "refused"] + 1
end
print(("%d read, %d refused"):format(counts.read, counts.refused))
