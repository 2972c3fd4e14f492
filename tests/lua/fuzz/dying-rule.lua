-- A graph that takes its process along is a finding, and the campaign goes on. Every -j gives one log.
-- RUN: { exits 1 tgdb fuzz --on interp --count 40 --load %s -j 1 -o one --json \
-- RUN:   | json '.graphs == 40' '.findings[0].group == "crash: exit status 7"'; } |& FileCheck %s
-- CHECK: "decompose-
-- RUN: exits 1 tgdb fuzz --on interp --count 40 --load %s -j 3 -o three
-- RUN: diff -r one three
local tg = require "tg"

tg.rule {
    name = "fatal",
    rewrite = function(node)
        return node.dtype == "bool" and os.exit(7) or nil
    end,
}
