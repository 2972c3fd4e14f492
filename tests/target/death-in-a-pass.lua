-- Whichever process dies in a pass, the rewrite is named and the graph is saved.
-- RUN(1): XDG_STATE_HOME=%t tgdb diff %S/../inputs/small.tg --load %s
-- CHECK: crash: SIGBUS on cpu, in decompose, at rewrite #1, fatal
-- CHECK: s: f32[n] = sum(b, [1])
-- CHECK: the graph is saved as
-- RUN: tgdb run tgdb/crash-*.tg && rm -r tgdb
-- RUN(3): ulimit -c 0; XDG_STATE_HOME=%t tgdb diff %S/../inputs/small.tg --load %s --in-process
-- CHECK: died with SIGBUS in the decompose pass, at rewrite #1, fatal on s
-- RUN: tgdb run tgdb/crash-*.tg
-- RUN(2): tgdb %S/../inputs/small.tg --load %s --batch -ex next -ex 'print y'
-- CHECK: y: f32[4] =
-- CHECK: SIGBUS in decompose, at rewrite #1, fatal
local tg = require "tg"

tg.rule {
    name = "fatal",
    op = "sum",
    rewrite = function()
        os.execute "kill -BUS $PPID"
    end,
}
