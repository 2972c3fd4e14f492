-- The commands that scripts add to the prompt.
local core = require "tg.core"

---@class tg.Command
---@field name string
---@field run fun(text: string, words: string[]): table? gets what follows the name, whole and split as in a shell.
---Its result is what tg.ask gives, and a `status` in it is the command's
---@field usage string?
---@field summary string?
---@field example string?

---@type table<string, function>
local runs = {}
local own_commands = {}

---@param command tg.Command
function own_commands.define(command)
    local name = type(command) == "table" and command.name
    if type(name) ~= "string" or not name:find "^%a[%w_-]*$" or type(command.run) ~= "function" then
        error("tg.command needs a 'name' of letters, digits and dashes, and the function 'run'", 2)
    end
    core.define_command(name, command.usage or name, command.summary or "from a script", command.example)
    runs[name] = command.run
end

return setmetatable(own_commands, {
    __call = function(_, _, call)
        local result = runs[call.name](call.text, call.words)
        return type(result) == "table" and type(next(result)) == "string" and result or {}
    end,
})
