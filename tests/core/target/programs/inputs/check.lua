-- Each program here must agree with the reference on the target in arg[1]: with symbolic sizes, with
-- larger values of them, and with static ones. On a built-in target, larger values need no new build.
local tg = require "tg"

local target = arg[1]

local function with_static_sizes(text)
    for name, value in text:gmatch "\nsize (%w+) = (%d+)" do
        text = text:gsub("\nsize " .. name .. " = %d+", ""):gsub("%f[%w_]" .. name .. "%f[^%w_]", value)
    end
    return text
end

local function with_larger_sizes(text)
    return (text:gsub("(\nsize %w+ = )(%d+)", function(start, value)
        return start .. 3 * value + 1
    end))
end

local function kernels_of(text)
    return tg.lower(tg.parse(text), { on = target }).text
end

for place = 2, #arg do
    local file <close> = assert(io.open(arg[place]))
    local text = file:read "a"
    for _, variant in ipairs { text, with_larger_sizes(text), with_static_sizes(text) } do
        local verdict = tg.diff(tg.parse(variant), { on = target }).verdict
        assert(verdict == "exact" or verdict == "noise", ("%s on %s:\n%s"):format(verdict, target, variant))
    end
    if target == "cpu" or target == "cuda" then
        assert(kernels_of(text) == kernels_of(with_larger_sizes(text)), arg[place] .. " is built again")
    end
end
print(#arg - 1 .. " programs agree")
