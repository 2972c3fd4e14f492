-- The `tg` module. Failures raise; verdicts return. docs/lua.md has examples.
local core = require "tg.core"

---@alias tg.Arg tg.Node|number|boolean|string|userdata|tg.Arg[] dtypes and formats are strings

---One value of a graph, with the op that makes it.
---@class tg.Node
---@field name string
---@field op string "input" for inputs, constants, sizes and scalars
---@field dtype string
---@field shape integer[] present values
---@field strides integer[]
---@field offset integer
---@field is_scalar boolean
---@field args tg.Arg[] by position, defaults filled
---@field kwargs table<string, tg.Arg> the keyword-only arguments
---@field operands tg.Node[] the nodes among the arguments
---@field results tg.Node[] all results of the op, this one among them
---@field origin string? "file:line"
---@field text string its line in a listing
---@field runs tg.Run[] of a control op's regions, in order. Its operands include their results

---One branch that was taken, one turn of a loop, or the test before a turn.
---@class tg.Run
---@field turn integer from 1; 0 outside a loop
---@field arguments tg.Node[]
---@field results tg.Node[]

---An op as it is written in a region, which has no data.
---@class tg.RegionOp
---@field region string
---@field name string
---@field op string
---@field operands string[]

---A node of an imported model, as its file has it. One or more ops spell it.
---@class tg.Original
---@field label string its op and attributes
---@field operands tg.Node[]
---@field results tg.Node[]

---@class tg.InputChange
---@field start table<integer, integer>? by dim from 1, the first element that stays
---@field shape table<integer, integer>? by dim from 1, how many stay
---@field squeeze integer? drops up to so many leading dims of size 1
---@field dtype string?
---@field fill number? replaces every element
---@field round boolean? to whole numbers

---An edit has some of the first seven fields, some of the next four, `region` with `bypass`, or `loop` with `turn`.
---@class tg.Edit
---@field outputs (tg.Node|string)[]? replaces the outputs, and lets unseen writes to inputs go
---@field cut (tg.Node|string)[]? become inputs that hold the reference's values
---@field bypass table<tg.Node|string, tg.Node|string>? give way to earlier values of their type
---@field dense boolean? cut values lose their strides
---@field writes boolean? with `outputs`, keeps the writes to inputs
---@field spelt boolean? drops the originals, and leaves the ops that spell them
---@field open (tg.Node|string)[]? control ops that give way to their runs, as one does whose inner values are named
---@field inputs table<tg.Node|string, tg.InputChange>?
---@field resize integer[]? a length and its replacement, in the shapes that ops are given
---@field static boolean? symbolic sizes become their present values
---@field drop_option string?
---@field region string? the one bypass is made in this region
---@field loop tg.Node|string|nil leaves only this loop, which starts at `turn`; a scan or a map also ends there
---@field turn integer?
---@field otherwise tg.Edit? for search:try, if this edit is not valid

---@class tg.Graph
---@field nodes fun(self: tg.Graph): fun(): tg.Node? inputs and ops, in order
---@field inputs fun(self: tg.Graph): tg.Node[]
---@field ops fun(self: tg.Graph, with_runs: boolean?): tg.Node[] `with_runs` adds those that ran inside control ops
---@field region_ops fun(self: tg.Graph): tg.RegionOp[]
---@field language fun(self: tg.Graph): string? the format of its originals, such as "onnx"
---@field originals fun(self: tg.Graph): tg.Original[]? an edit that names only their values keeps them
---@field outputs fun(self: tg.Graph): (tg.Node|userdata)[]
---@field node fun(self: tg.Graph, name: string): tg.Node?
---@field options fun(self: tg.Graph): string[] the names of its options
---@field digest fun(self: tg.Graph): string a hash of its ops, options and data
---@field text fun(self: tg.Graph): string the whole file, data included
---@field save fun(self: tg.Graph, path: string, target: string?): string? the data file, if it needed one
---@field edit fun(self: tg.Graph, edit: tg.Edit): tg.Graph?, string? nil and why, if not valid

---@class tg.Kernel
---@field name string
---@field source string
---@field target "cpu"|"cuda"
---@field nodes tg.Node[] the source nodes that it computes

---@class tg.Buffer
---@field name string
---@field node tg.Node the source node that it comes from
---@field dtype string
---@field bytes integer
---@field is_input boolean
---@field is_result boolean
---@field slot integer buffers with one slot share their memory. It may be changed

---@class tg.Launch
---@field kernel string
---@field nodes tg.Node[]
---@field reads integer[] places in the plan's buffers. Others of the same dtype and size may take them
---@field writes integer[]

---@class tg.Plan
---@field target "cpu"|"cuda"
---@field buffers tg.Buffer[]
---@field launches tg.Launch[] in order. They may be moved, dropped and repeated

---@class tg.Rule
---@field name string
---@field pass "functionalize"|"decompose"|"simplify"|nil decompose by default
---@field op string? every op by default
---@field rewrite fun(node: tg.Node, builder: table): tg.Node?, ...

---@class tg.DiffOptions
---@field on string?
---@field against string?
---@field timeout number? seconds, in place of --timeout; for tg.diff alone
---@field quick boolean? does not look inside the wrong kernel, so `node` may come late
---@field profile boolean? adds each stored value's error and bound as `profile`, and the first wrong one's `heat` map
---@field worded boolean? adds `failure` and `guilty`, in the terminal's words
---@field rtol number?
---@field atol number?
---@field runs integer? runs the target so often, to see whether it varies

local tg = {
    ---Stands for none in arguments and outputs.
    ---@type userdata
    none = core.none,
    ---Reads a .tg file, or imports a script (`args` are its arguments, and `graph` picks one).
    ---@type fun(path: string, options: {set: table<string, number>?, args: string[]?, graph: integer?}?): tg.Graph
    load = core.load,
    ---The same, giving every graph of a script.
    ---@type fun(path: string, options: {set: table<string, number>?, args: string[]?}?): tg.Graph[]
    load_all = core.load_all,
    ---Writes a repro if the path ends in .py, .c or .cu, and a drawing for .dot. Gives the data file, if it needed one.
    ---@type fun(graph: tg.Graph, path: string, options: {on: string?}?): string?
    export = core.export,
    ---@type fun(text: string, options: {set: table<string, number>?}?): tg.Graph
    parse = core.parse,
    ---This and the next four give the tables that their commands print with --json.
    ---@type fun(graph: tg.Graph, options: {on: string?}?): table
    run = core.run,
    ---@type fun(graph: tg.Graph, options: tg.DiffOptions?): table
    diff = core.diff,
    ---@type fun(graph: tg.Graph, options: tg.DiffOptions?): table
    bisect = core.bisect,
    ---@type fun(graph: tg.Graph, options: {on: string?, to: string?}?): table
    lower = core.lower,
    ---The random graph that `fuzz` makes from a seed. Only for Inductor does the target matter.
    ---@type fun(seed: integer, target: string?): tg.Graph
    generate = require("tg.fuzz.sifting").generate,
    ---@type fun(): table[]
    ops = core.ops,
    ---What `print` shows: dtype, shape and values.
    ---@type fun(graph: tg.Graph, expression: string|tg.Node, options: {on: string?}?): table
    value = core.value,
    ---@type fun(rule: tg.Rule)
    rule = core.rule,
    ---@type fun(patch: {name: string, edit: fun(kernel: tg.Kernel): string?})
    patch_kernel = core.patch_kernel,
    ---`edit` changes the plan in place, or returns another.
    ---@type fun(patch: {name: string, edit: fun(plan: tg.Plan): tg.Plan?})
    patch_plan = core.patch_plan,
    ---Runs a shell command with the path of the saved graph last. Gives its exit status (-1 after
    ---the timeout) and what it printed. A `suffix` such as ".mlir" picks the format.
    ---@type fun(graph: tg.Graph, command: string, suffix: string?): integer, string
    test_with = core.test_with,
    ---Runs a command of the prompt.
    ---@type fun(line: string)
    execute = core.execute,
    ---The same, but prints nothing, and gives what the command found, with its `text` and `status`.
    ---@type fun(line: string): table
    ask = core.ask,
    ---Adds a command to the prompt.
    ---@type fun(command: tg.Command)
    command = require("tg.commands.defined").define,
    ---Makes it the prompt's graph.
    ---@type fun(graph: tg.Graph)
    select = core.select,
    ---The `kernels` of any compiler; and one `rewrite`, by number, rule or pass, with its `changes`.
    ---@type fun(graph: tg.Graph, options: {on: string?, rewrite: integer|string|nil}?): table
    stages = core.stages,
    ---The graph that the prompt has loaded.
    ---@type fun(): tg.Graph?
    current = core.current,
    ---Seconds on a clock that only goes forward.
    ---@type fun(): number
    clock = core.clock,
    reduce = require "tg.reduce",
    strategies = require "tg.reduce.strategies",
}

---A complex number, as an argument for a builder.
---@param re number
---@param im number
---@return number[]
function tg.complex(re, im)
    return setmetatable({ re, im }, debug.getregistry()["tg.complex"])
end

return tg
