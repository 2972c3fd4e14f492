-- Findings are reduced and grouped by their rule. Shards share a folder, and a campaign is resumed.
-- RUN: { exits 1 tgdb fuzz --on interp --count 60 --shard 1/2 --load %s -o found --json \
-- RUN:   | json '.graphs == 30'; } |& FileCheck %s
-- CHECK: "bug: decompose: drift"
-- RUN: exits 1 tgdb fuzz --on interp --count 60 --shard 2/2 --load %s -o found
-- RUN: test "$(cat found/*.log | cut -f1 | sort -u | grep -c '^[0-9]')" = 60
-- RUN: exits 1 tgdb diff "$(ls found/*.tg | head -1)" --load %s | grep "^bug: interp"

-- RUN: exits 1 tgdb fuzz --on interp --count 64 --shard 1/2 --load %s -o found \
-- RUN:   |& FileCheck %s --check-prefix=CHECK2
-- CHECK2: 32 graphs
-- CHECK2: 30 reused
-- CHECK2: bug: decompose: drift
local tg = require "tg"

tg.rule {
    name = "drift",
    rewrite = function(node, b)
        local is_hit = #node.op == 4 and #node.results == 1 and node.dtype == "f32" and not node.is_scalar
        return is_hit and b:mul(node, 1.01) or nil
    end,
}
