-- RUN: tgdb lua %s one --mine -- --on
-- CHECK: one|--mine|--on
-- RUN(2): tgdb lua %s
-- CHECK: script-arguments.lua:5: no arguments
print(table.concat(arg[1] and arg or error "no arguments", "|"))
