-- RUN: tgdb lua %s
-- PyTorch eager accepts these calls. tgdb says that it lacks them, rather than blaming the input.
local tg = require "tg"

for _, call in ipairs { "view(z, f64)" } do
    local ok, message = pcall(tg.parse, "tg 1\ninput z: c64[3] = ones()\ny = " .. call .. "\noutput y\n")
    assert(not ok, call .. " was accepted")
    assert(message:find("tgdb lacks", 1, true), call .. " gave: " .. message)
end
