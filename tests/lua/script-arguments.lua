-- RUN: tgdb lua %s one --mine -- --on |& FileCheck %s
-- CHECK: one|--mine|--on
-- RUN: exits 2 tgdb lua %s |& FileCheck %s --check-prefix=CHECK2
-- CHECK2: script-arguments.lua:5: no arguments
print(table.concat(arg[1] and arg or error "no arguments", "|"))
