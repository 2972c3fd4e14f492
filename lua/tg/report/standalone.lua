-- Writes the repro that needs nothing of tgdb, and runs it once.
local core = require "tg.core"
local files = require "tg.files"
local new_pool = require "tg.pool"
local privacy = require "tg.report.privacy"
local tg = require "tg"

local standalone = {}

---@class tg.Standalone
---@field needs string
---@field command string a line of shell with the file in $1, the timeout in $2, a scratch folder in $3
---and Python in $4. Exit 125 says that it cannot run here, and 123 that it does not compile

---The flags are those in the first line of the repro.
local BUILD_AND_RUN = [[
command -v "${%s%%%% *}" >/dev/null || { echo "there is no $%s"; exit 125; }
export TMPDIR="$3"
built="$3/repro"
flags=$(sed -n '1s/.*with: [^ ]* \(.*\) FILE.*/\1/p' "$1")
$%s $flags "$1" -o "$built" -lm || { echo "FAILED: compile error"; exit 123; }
timeout --foreground "$2" "$built"]]

---@param variable string
---@param compiler string
---@return string
local function build_and_run(variable, compiler)
    local default = ('%s="${%s:-%s}"\n'):format(variable, variable, compiler)
    return default .. BUILD_AND_RUN:format(variable, variable, variable)
end

---@type table<string, tg.Standalone> the repros that can be run, by suffix
local runnable = {
    [".py"] = { needs = "PyTorch", command = '"$4" -- "$1"' },
    [".c"] = { needs = "a C compiler", command = build_and_run("TGDB_CC", "cc") },
    [".cu"] = { needs = "nvcc", command = build_and_run("TGDB_NVCC", "nvcc") },
}

local FAILED, CANNOT_RUN, FIRST_SIGNAL = 1, 125, 129
local CAUSES = { [123] = "compile error", [124] = "timeout" }

---@param status integer
---@param cause string? of a crash
---@return boolean whether the repro ended as the failure does
local function shows_failure(status, cause)
    return status == FAILED or status >= FIRST_SIGNAL or (cause ~= nil and CAUSES[status] == cause)
end

---@param target string
---@return string? name
function standalone.file(target)
    local suffix = core.abilities(target).repro_suffix
    return suffix and "repro" .. suffix
end

---A patch may have put a path into the kernels.
---@param small tg.Graph
---@param path string
---@param target string
local function export(small, path, target)
    tg.export(small, path, { on = target })
    if core.abilities(target).runs_patches then
        files.write(path, privacy.without_paths(files.read(path)))
    end
end

---@param command string
---@param path string
---@param flags tg.DiagnoseFlags
---@return fun(): {status: integer, printed: string} await
local function start(command, path, flags)
    local function run()
        local folder <close> = core.scratch()
        local status, printed = core.shell(command, "sh", path, tostring(flags.timeout), folder.path, flags.python)
        return { status = status, printed = printed }
    end
    local pool = new_pool(run, { size = 1 })
    pool:send(path, path)
    return function()
        local _ <close> = pool
        return pool:take(path, function() end).value or run()
    end
end

---The repro runs while the caller goes on.
---@param small tg.Graph
---@param target string
---@param flags tg.DiagnoseFlags
---@return string? path nil if there is none for this target or this graph
---@return fun(): boolean?, string finish whether it failed, or nil if it cannot run here; and a sentence on that
function standalone.start(small, target, flags)
    local file = standalone.file(target)
    local path, kind = file and flags.folder .. "/" .. file, runnable[core.abilities(target).repro_suffix]
    local is_written, why = pcall(export, small, path, target)
    if not file or not is_written then
        return nil, function()
            return nil, file and ("There is no standalone repro: %s."):format(why) or ""
        end
    end
    if not kind then
        return path, function()
            return nil, ("%s has it in the compiler's own format."):format(file)
        end
    end
    local await, needs = start(kind.command, path, flags), core.abilities(target).repro_needs or kind.needs
    return path, function()
        local ended = await()
        local status, printed = ended.status, ended.printed
        local fails, ending = shows_failure(status, flags.first.cause), printed:match "([^\n]+)%s*$" or ""
        local outcome = status == CANNOT_RUN and "could not be run here"
            or fails and "was run, and fails"
            or "was run, and did NOT show the failure"
        local sentence = ("%s needs only %s. It %s: %s"):format(file, needs, outcome, ending)
        if status == CANNOT_RUN then
            return nil, sentence
        end
        return fails, sentence
    end
end

return standalone
