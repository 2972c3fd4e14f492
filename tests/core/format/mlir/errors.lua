-- RUN: tgdb lua %s
local tg = require "tg"

local T = "!torch.vtensor<[2],f32>"

local function within(body)
    return (("func.func @f(%%x: T) -> T {\n%s\n}"):format(body):gsub("%f[%w]T%f[%W]", T))
end

local function literal(attribute)
    return within(("%%0 = torch.vtensor.literal(%s) : T\nreturn %%0 : T"):format(attribute))
end

local function loop(turns, parameters, body)
    return within(([[
%%n = torch.constant.int %d
%%yes = torch.constant.bool true
%%0 = torch.prim.Loop %%n, %%yes, init(%%x) {
^bb0(%s):
%s
torch.prim.Loop.condition %%go, iter(%%y : T)
} : (!torch.int, !torch.bool, T) -> T
return %%0 : T]]):format(turns, parameters, body))
end

local both, forever = "%i: !torch.int, %y: T", "%go = torch.constant.bool true"
local by_data = "%s = torch.aten.sum %y : T -> !torch.vtensor<[],f32>\n"
    .. "%go = torch.aten.Bool.Tensor %s : !torch.vtensor<[],f32> -> !torch.bool"

local doubling = "%n = torch.constant.int 1\n%l = torch.prim.ListConstruct %n : !torch.list<int>\n"
    .. ("%l = torch.aten.add.t %l, %l : !torch.list<int>\n"):rep(40)

local cases = {
    { within(doubling .. "return %x : T"), "a list grows beyond 65536 items" },
    { within('%s = torch.constant.str "too few"\ntorch.prim.RaiseException %s : !torch.str'), "error here: too few" },
    { loop(math.maxinteger, both, forever), "unrolls to more than 100000 ops" },
    { loop(2, "%y: T", forever), "this takes 1 operand, not 2" },
    { loop(2, both, by_data), "torch.prim.Loop depends on data" },
    { "func.func @f(%x: !row) {\nreturn\n}", ":1:18: the type !row is not defined" },
    { "!a = !b\n!b = !a\nfunc.func @f(%x: !a) {\nreturn\n}", "more than 16 aliases" },
    { "module {}", "has no function" },
    { "ML\xefR\1", "is MLIR bytecode" },
    { within("return %y : T"), ":2:8: %y is not defined" },
    { within("%0 = torch.aten.neg %x : T -> T"), "a `return` is missing" },
    { within("return %x : T"):sub(1, -2), "is the text cut short?" },
    { within("%0 = torch.aten.neg %x\nreturn %0 : T"), "needs a type for each of its results" },
    { within("%0 = call @f(%x) : (T) -> T\nreturn %0 : T"), "nest more than 64 deep" },
    { within("%0 = call @g(%x) : (T) -> T\nreturn %0 : T"), "no body for this function" },
    { within("%0:2 = torch.prim.ListUnpack %x : T -> T, T\nreturn %0 : T"), "needs a list" },
    { within("%0 = torch.aten. %x : T -> T\nreturn %0 : T"), "cannot hold this torch.aten." },
    { within('%0 = torch.operator ""(%x) : (T) -> T\nreturn %0 : T'), "cannot hold this torch.operator" },
    { within("torch.aten.neg %x : T -> T\nreturn %x : T"), "has a result, which needs a name" },
    { literal "dense<[1.0]> : tensor<2xf32>", "has 1 element, but its type has 2" },
    { literal 'dense<"0x0000"> : tensor<2xf32>', "has 2 bytes, but its type needs 8" },
    { literal 'dense<"0xZZ000000"> : tensor<2xf32>', "expected hexadecimal digits" },
    { literal "dense<one> : tensor<2xf32>", "expected a number" },
    { literal "dense<1.0> : tensor<?xf32>", "expected data and its type" },
    { literal "dense<1.0> : tensor<99999999999x99999999999xf32>", "overflow 64 bits" },
    { literal "dense<1.0> : tensor<2xf80>", "no dtype for f80" },
    { "func.func @f(%x: !torch.vtensor<*,f32>) {\nreturn\n}", "an argument needs a rank" },
}

for _, case in ipairs(cases) do
    assert(io.open("case.mlir", "w")):write(case[1]):close()
    local has_loaded, message = pcall(tg.load, "case.mlir")
    assert(not has_loaded and message:find(case[2], 1, true), ("%s\ngives %s"):format(case[1], message))
end
