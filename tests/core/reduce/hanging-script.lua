-- A trial that hangs or dies is not interesting, and an error is the user's to see.
-- RUN: tgdb reduce %R/scripts/examples/attention.tg --script %s --timeout 0.3 -o small.tg --json \
-- RUN:   | json '.ops == 3'
-- RUN: RAISE=1 exits 2 tgdb reduce %R/scripts/examples/attention.tg --script %s -j 2 -o small.tg \
-- RUN:   |& FileCheck %s
-- CHECK: too few ops
local has_hung, by_name = "hung", {}
for _, strategy in ipairs(require("tg").strategies) do
    by_name[strategy.name] = strategy
end

return {
    strategies = { by_name["cut-ops"] },
    test = function(candidate)
        local count = #candidate:ops()
        assert(count > 2 or not os.getenv "RAISE", "too few ops")
        if count <= 2 and io.open(has_hung) then
            os.exit(0)
        elseif count <= 2 then
            io.open(has_hung, "w"):close()
            repeat
            until os.getenv "NEVER"
        end
        return true
    end,
}
