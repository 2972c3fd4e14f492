-- Writes the repro that needs nothing of tgdb, and runs it once.
local core = require "tg.core"
local new_pool = require "tg.pool"
local tg = require "tg"

---@class tg.Standalone
---@field needs string
---@field command string a line of shell with the file in $1, the timeout in $2 and a scratch folder in $3.
---Exit 125 says that it cannot run here

---The flags are those in the first line of the repro.
local BUILD_AND_RUN = [[
command -v "${%s%%%% *}" >/dev/null || { echo "there is no $%s"; exit 125; }
export TMPDIR="$3"
built="$3/repro"
flags=$(sed -n '1s/.*with: [^ ]* \(.*\) FILE.*/\1/p' "$1")
$%s $flags "$1" -o "$built" -lm || { echo "FAILED: compile error"; exit 1; }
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
    [".py"] = { needs = "PyTorch", command = '"${TGDB_PYTHON:-python3}" -- "$1"' },
    [".c"] = { needs = "a C compiler", command = build_and_run("TGDB_CC", "cc") },
    [".cu"] = { needs = "nvcc", command = build_and_run("TGDB_NVCC", "nvcc") },
}

local TIMED_OUT, CANNOT_RUN, FIRST_SIGNAL = 124, 125, 129

---A repro has only failed if it got as far as running the program, and ended as the failure does.
---@param printed string
---@param status integer
---@param cause string? of a crash
---@return boolean
local function shows_failure(printed, status, cause)
    if printed:find "FAILED: compile error" or status == TIMED_OUT then
        return cause == (status == TIMED_OUT and "timeout" or "compile error")
    end
    local has_run = printed:find "AssertionError" or printed:find "in results_of" or printed:find "FAILED: "
    return status >= FIRST_SIGNAL or (status ~= 0 and has_run ~= nil)
end

---@param command string
---@param path string
---@param timeout number
---@return fun(): {status: integer, printed: string} await
local function start(command, path, timeout)
    local function run()
        local folder <close> = core.scratch()
        local status, printed = core.shell(command, "sh", path, tostring(timeout), folder.path)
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
---@param cause string? of a crash
---@param flags tg.DiagnoseFlags
---@return string? path nil if there is none for this target or this graph
---@return fun(): boolean?, string finish whether it failed, or nil if it cannot run here; and a sentence on that
return function(small, cause, flags)
    local suffix = core.abilities(flags.on).repro_suffix
    local file, kind = suffix and "repro" .. suffix, runnable[suffix]
    local path = file and flags.folder .. "/" .. file
    local is_written, why = pcall(tg.export, small, path, { on = flags.on })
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
    local await = start(kind.command, path, flags.timeout)
    return path, function()
        local ended = await()
        local status, printed = ended.status, ended.printed
        local fails, ending = shows_failure(printed, status, cause), printed:match "([^\n]+)%s*$" or ""
        local outcome = status == CANNOT_RUN and "could not be run here"
            or fails and "was run, and fails"
            or "was run, and did NOT show the failure"
        local sentence = ("%s needs only %s. It %s: %s"):format(file, kind.needs, outcome, ending)
        if status == CANNOT_RUN then
            return nil, sentence
        end
        return fails, sentence
    end
end
