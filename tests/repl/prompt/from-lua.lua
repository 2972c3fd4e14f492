-- Each command gives a script values, and a script can add commands.
-- RUN: tgdb lua %s %R/scripts/examples/attention.tg |& FileCheck %s --allow-empty
-- CHECK-NOT: Breakpoint
-- RUN: exits 7 tgdb --load %s --batch -ex 'widest 2' -ex 'help wid' -ex 'apropos most elements' -ex 'widest 0' \
-- RUN:   |& FileCheck %s --check-prefix=CHECK2
-- CHECK2: wq wk
-- CHECK2: for example: widest 3
-- CHECK2: widest{{ +}}list
local tg = require "tg"

tg.select(tg.load(arg[1] or arg[0]:gsub("tests/repl/prompt/.*", "scripts/examples/attention.tg")))

tg.command {
    name = "widest",
    usage = "widest N",
    summary = "list the square inputs with the most elements",
    example = "widest 3",
    run = function(_, words)
        local names = {}
        for _, input in ipairs(tg.current():inputs()) do
            local is_wanted = input.shape[1] == input.shape[2] and #names < tonumber(words[1])
            names[#names + 1] = is_wanted and input.name or nil
        end
        print(table.concat(names, " "))
        return { names = names, status = #names == 0 and 7 or 0 }
    end,
}
assert(not pcall(tg.command, { name = "bt", run = print }))

if arg[1] then
    assert(tg.ask("widest 3").names[3] == "wv")
    assert(tg.ask("break op gelu").breakpoint == 1)
    local stop = tg.ask "continue"
    assert(stop.breakpoint == 1 and stop.rule == "decompose-gelu" and stop.node == "active")
    assert(tg.ask("changes").removed[1]:find "gelu" and tg.ask("list active").text:find "erf")
    assert(tg.ask("until fuse").pass == "fuse" and tg.ask("info breakpoints").breakpoints[1].is_enabled)
    assert(tg.ask("backtrace active").lines[1].kernel == tg.ask("info kernels").kernels[8].name)
    assert(tg.ask("print weights[0, 0] on cpu").values[1] == 1 and tg.ask("stats weights").zeros == 66)
    assert(tg.ask("plot weights").cells[1] == 1 and tg.ask("diff cpu").verdict == "noise")
    assert(tg.stages(tg.current(), { rewrite = "decompose-gelu" }).changes:find "erf")
    assert(not pcall(tg.ask, "print nothing"))
end
