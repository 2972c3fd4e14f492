-- Whenever another value of a size meets the stated guards, the kernels have the very same text.
-- RUN: tgdb lua %s cpu 1 150
-- RUN: tgdb lua %s cuda 151 100
local tg = require "tg"

local target, first_seed, count = arg[1], tonumber(arg[2]), tonumber(arg[3])
local random_text = dofile(arg[0]:gsub("[^/]*$", "inputs/generator.lua"))

local function kernels_of(lowered)
    return (lowered.text:gsub("^// One build[^\n]*\n\n", ""))
end

local function meets(guards, n)
    for _, guard in ipairs(guards) do
        local test = load("return " .. guard:gsub("!=", "~="), guard, "t", { n = n, min = math.min, max = math.max })
        if not assert(test)() then
            return false
        end
    end
    return true
end

local tried, met = 0, 0
for seed = first_seed, first_seed + count - 1 do
    math.randomseed(seed)
    local text = random_text { "n" }
    local first = tg.lower(tg.parse(text), { on = target })
    -- Kernels depend on no data, and drawing 3001 x 3001 numbers would be most of this test's work.
    text = text:gsub("rand%a+%b()", "zeros()")
    for _, n in ipairs { 0, 1, 2, 3, 4, 5, 7, 10, 64, 3001 } do
        local is_valid, graph = pcall(tg.parse, (text:gsub("size n = 6", "size n = " .. n)))
        tried = tried + (is_valid and n > 6 and 1 or 0)
        if is_valid and meets(first.guards, n) then
            met = met + (n > 6 and 1 or 0)
            local message = ("seed %d, n = %d, guards %s:\n%s"):format(seed, n, table.concat(first.guards, ", "), text)
            assert(kernels_of(tg.lower(graph, { on = target })) == kernels_of(first), message)
        end
    end
end
assert(met > tried * 0.8, ("the guards let only %d of %d larger sizes through"):format(met, tried))
