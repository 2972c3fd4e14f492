-- The `edit` command: opens a kernel in the user's editor, and registers the result as a patch.
local core = require "tg.core"
local files = require "tg.files"

---@type table<string, {original: string, edited: string}> by the patch's name
local edits = {}

---@param kernel tg.Kernel
---@return string
local function through_editor(kernel)
    local folder <close> = core.scratch()
    local suffix = kernel.name:find "^cpp_" and ".cpp" or core.abilities(kernel.target).repro_suffix
    local path = ("%s/%s%s"):format(folder.path, kernel.name, suffix)
    files.write(path, kernel.source)
    local has_succeeded, _, status = os.execute("${EDITOR:-${VISUAL:-vi}} " .. files.quoted(path))
    if not has_succeeded then
        error(("the editor in EDITOR ended with status %d, so the kernel stays as it was"):format(status), 0)
    end
    return (files.read(path):gsub("\n?$", "\n", 1))
end

---A patch fits only the very text that was edited, so it lapses when that kernel changes.
---@param _ nil
---@param kernel tg.Kernel|{is_foreign: boolean}
---@return {patch: string?, edited: string?} a foreign compiler is given the edited text itself
return function(_, kernel)
    local edited, name = through_editor(kernel), "edit-" .. kernel.name
    if edited == kernel.source then
        return {}
    end
    if kernel.is_foreign then
        return { patch = name, edited = edited }
    end
    local earlier = edits[name]
    local original = earlier and earlier.edited == kernel.source and earlier.original or kernel.source
    edits[name] = { original = original, edited = edited }
    core.patch_kernel {
        name = name,
        edit = function(other)
            return other.source == original and edited or nil
        end,
    }
    core.ask("enable " .. name)
    return { patch = name }
end
