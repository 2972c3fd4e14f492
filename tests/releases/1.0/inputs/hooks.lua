-- The three hooks, each of which plants a fault while `fault` names it.
local tg = require "tg"

local fault = arg[1]
local graph = tg.parse [[
tg 1
input x: f64[4] = [0.5, 1, 1.5, 2]
active = gelu(x)
y = mul(active, 0.12)
output y
]]

tg.rule { name = "declines", pass = "decompose", op = "mul", rewrite = function() return nil end }

tg.rule { name = "cheap-gelu", pass = "decompose", op = "gelu",
          rewrite = function(node, b)
              assert(node.kwargs.approximate == "none", "it is offered a node that it built")
              return fault == "rule" and b:gelu(node.args[1], { approximate = "tanh" }) or nil
          end }

tg.patch_kernel { name = "rounded-constant",
                  edit = function(kernel)
                      assert(type(kernel.name) == "string" and kernel.target == "cpu" and kernel.nodes[1].name)
                      return fault == "kernel" and (kernel.source:gsub("0%.12", "0.12f")) or nil
                  end }

tg.patch_plan { name = "lost-launch",
                edit = function(plan)
                    local launch = plan.launches[#plan.launches]
                    local buffer = plan.buffers[launch.writes[1]]
                    assert(launch.kernel and launch.nodes and launch.reads)
                    assert(buffer.name and buffer.node and buffer.slot and buffer.is_input == false)
                    assert(buffer.dtype == "f64" and buffer.bytes == 32 and type(buffer.is_result) == "boolean")
                    if fault == "plan" then
                        table.remove(plan.launches)
                    end
                end }

local found = tg.bisect(graph, { on = "cpu" })
print(found.verdict, found.pass, found.rule)
