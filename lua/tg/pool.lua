-- Runs one function on many requests at once, in copies of this process that keep their own workers.
local core = require "tg.core"
local literal = require "tg.literal"

---@class tg.Answer
---@field value any what the function gave, as plain data
---@field has_raised boolean?
---@field is_lost boolean? the copy died or ran out of time
---@field is_mishap boolean? it was lost through no fault of the work, as by a kill from outside

---@class tg.Pool
---@field package members userdata
---@field package size integer
---@field package seconds number
---@field package keys table<integer, any> of the requests under way, by member
---@field package answers table<any, tg.Answer|false> false while under way
---@field package busy integer
local Pool = {}
Pool.__index = Pool

---@return boolean
function Pool:has_room()
    return self.busy < self.size
end

---@param key any
---@return boolean is_sent and not yet taken
function Pool:has(key)
    return self.answers[key] ~= nil
end

---Needs room.
---@param key any
---@param request any
function Pool:send(key, request)
    self.keys[self.members:send(literal.of(request), self.seconds)] = key
    self.answers[key], self.busy = false, self.busy + 1
end

---Waits for whichever answer comes next.
---@return any key nil if no request is under way
function Pool:receive()
    if self.busy == 0 then
        return nil
    end
    local member, text, is_alive, is_mishap = self.members:receive()
    self.answers[self.keys[member]] = text and { value = literal.read(text) }
        or { has_raised = is_alive, is_lost = not is_alive, is_mishap = is_mishap }
    self.busy = self.busy - 1
    return self.keys[member]
end

---Waits for an answer, and meanwhile has `refill` use any room. That must send `key` if it is not sent.
---@param key any
---@param refill fun()
---@return tg.Answer
function Pool:take(key, refill)
    while not self.answers[key] do
        refill()
        assert(self:receive() ~= nil)
    end
    local answer = self.answers[key]
    self.answers[key] = nil
    return answer
end

function Pool:__close()
    self.members:close()
end

---@param work fun(request: any): any
---@param options {size: integer, seconds: number?, is_expendable: boolean?} expendable copies lower and interpret
---without a fork, so a crash there loses the answer
---@return tg.Pool pool to be closed
return function(work, options)
    local function answer(text)
        return literal.of((work(literal.read(text))))
    end
    return setmetatable({
        members = core.pool(options.size, answer, options.is_expendable),
        size = options.size,
        seconds = options.seconds or math.huge,
        keys = {},
        answers = {},
        busy = 0,
    }, Pool)
end
