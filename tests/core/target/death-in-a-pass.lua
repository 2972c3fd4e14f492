-- Whichever process dies in a pass, the rewrite is named and the graph is saved.
-- RUN: XDG_STATE_HOME=%t exits 1 tgdb diff %R/tests/inputs/small.tg --load %s |& FileCheck %s
-- CHECK: crash: SIGBUS on cpu, in decompose, at rewrite #1, fatal
-- CHECK: s: f32[n] = sum(b, [1])
-- CHECK: the graph is saved as
-- RUN: tgdb run tgdb/crash-*.tg && rm -r tgdb
-- RUN: { ulimit -c 0; XDG_STATE_HOME=%t exits 3 tgdb diff %R/tests/inputs/small.tg --load %s --in-process; } \
-- RUN:   |& FileCheck %s --check-prefix=CHECK2
-- CHECK2: died with SIGBUS in the decompose pass, at rewrite #1, fatal on s
-- RUN: tgdb run tgdb/crash-*.tg
-- RUN: stderr_last exits 2 tgdb %R/tests/inputs/small.tg --load %s --batch -ex next -ex 'print y' \
-- RUN:   |& FileCheck %s --check-prefix=CHECK3
-- CHECK3: y: f32[4] =
-- CHECK3: SIGBUS in decompose, at rewrite #1, fatal
local tg = require "tg"

tg.rule {
    name = "fatal",
    op = "sum",
    rewrite = function()
        os.execute "kill -BUS $PPID"
    end,
}
