-- The prompt's commands, by what they find and not by their wording.
local tg = require "tg"
local ask = tg.ask

local function fails(line)
    return not pcall(ask, line)
end

local function names(list)
    local all = {}
    for _, item in ipairs(list) do
        all[#all + 1] = item.name
    end
    return table.concat(all, " ")
end

ask "load chain.tg"
ask "target cpu"
ask "source wrong_rule.lua"
assert(tg.current():node("root"))

local passes = { "functionalize", "decompose", "simplify", "fuse", "loops", "schedule", "buffers", "emit" }
assert(names(ask("info passes").passes):find(table.concat(passes, ".*")))
for _, pass in ipairs(passes) do
    assert(ask("until " .. pass).pass == pass)
end
assert(ask("goto 0").number == 0)
assert(ask("step").number == 1 and ask("step 2").number == 3 and ask("reverse-step").number == 2)
local finished = ask "finish"
assert(finished.number > 2 and ask("next").pass ~= finished.pass and ask("reverse-next").pass == finished.pass)

for _, place in ipairs { "pass decompose", "rule doubled-relu", "op relu", "node root" } do
    ask "goto 0"
    local number = ask("break " .. place).breakpoint
    assert(ask("continue").breakpoint == number and #ask("info breakpoints").breakpoints == 1, place)
    ask("delete " .. number)
end
ask "goto 0"
ask "break pass decompose if rule == 'doubled-relu'"
assert(ask("continue").rule == "doubled-relu")
assert(ask("changes").added and ask("changes").removed)
assert(ask("continue").pass == "emit" and ask("reverse-continue").rule == "doubled-relu")
ask "delete"

local kernel = ask("info kernels").kernels[1].name
ask "goto 0"
local at_kernel = ask("break kernel " .. kernel).breakpoint
assert(ask("continue").breakpoint == at_kernel)
ask "delete"
ask "goto 0"
ask "watch root"
assert(ask("continue").rule == "doubled-relu")
ask "delete"

assert(ask("list").text:find("root") and ask("kernel " .. kernel).text:find(kernel, 1, true))
assert(ask("backtrace root").text:find("doubled-relu", 1, true) and #ask("backtrace root").rewrites > 0)
assert(names(ask("info rules").rules):find("doubled-relu", 1, true))
assert(#ask("info buffers").buffers > 0 and ask("info workers").workers)
assert(ask("print total[0] on cpu").values[1] == 2 * ask("print total[0] on ref").values[1])
assert(ask("print amax(abs(x[0, 1:3]))").dtype == "f32")
assert(ask("stats x").count == 12 and ask("plot x").columns == 3)

assert(ask("diff").verdict == "bug" and ask("diff").status == 1)
ask "disable doubled-relu"
assert(ask("diff cpu against ref").verdict == "exact")
ask "enable doubled-relu"
assert(ask("bisect").rule == "doubled-relu")

ask "set n=2"
ask "save two.tg"
assert(tg.load("two.tg"):node("x").shape[1] == 2)
tg.command { name = "rows", usage = "rows", summary = "count them", run = function() print("rows", 2) end }
tg.execute "rows"
assert(ask("help print").text:find("print") and fails "no-such-command" and fails "print no_such_value")
print("done")
