-- report.html: one file that needs no network. It opens on the verdict, the repro and the workaround.
local charts = require "tg.report.charts"
local core = require "tg.core"
local drawing = require "tg.report.drawing"
local failure = require "tg.reduce.failure"
local html = require "tg.report.html"
local privacy = require "tg.report.privacy"
local wording = require "tg.report.wording"

local page = {}

---All that a report shows. It has been through tg.report.privacy.
---@class tg.Case
---@field graph tg.Graph? as the user gave it, or as the program ran it. Only its outline is shown
---@field first table the verdict on it, with a profile
---@field repro tg.Graph? the reduced graph
---@field shown tg.Graph? without a repro, the graph that was bisected
---@field code string? the user's own, in a repro that is no graph
---@field site string? in a program, the place of the finding in words
---@field blame table the bisection of the repro, or else of the graph
---@field heat table? of the graph or the repro
---@field stages table? of tg.stages
---@field workaround string?
---@field needs string[]?
---@field flaky number?
---@field check string? how the standalone repro fared
---@field input string?
---@field versions string

local MOST_KERNELS = 4
local CELL_SIZE = " A cell is the worst of %d × %d elements."

page.HEAD = [[<!DOCTYPE html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; ]]
    .. [[script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
]]

local SCROLL_TO_THE_BUG = [[
const first = document.querySelector(".graph div.first"), box = document.querySelector(".graph");
if (first) box.scrollTop = first.offsetTop - box.clientHeight / 2;]]

---@param id string
---@param title string
---@param content tg.Content false for no section
---@return tg.Content
local function section(id, title, content)
    return content and html.section { id = id, html.h2 { title }, content } or false
end

---@param name string
---@param graph tg.Graph?
---@return tg.Content
local function node_link(name, graph)
    return graph and graph:node(name) and html.a { href = "#node-" .. name, name } or name
end

---@param case tg.Case
---@return tg.Content
local function opening(case)
    local first, guilty, needs = case.first, case.blame.guilty, {}
    local origin = first.origin and ("It comes from %s:%d."):format(first.origin.file, first.origin.line)
    for i, need in ipairs(case.needs or {}) do
        needs[i] = html.li { "It needs ", need }
    end
    local verdict = html.span { class = "verdict " .. first.verdict, first.verdict }
    local listing = case.repro and tostring(case.repro) or case.code
    local repro = case.check and { listing and html.pre { listing } or false, html.ul { needs }, html.p { case.check } }
    local heading = case.repro and ("Repro: %d of %d ops"):format(#case.repro:ops(), #case.graph:ops()) or "Repro"
    local unchecked = wording.unchecked(first)
    local cure = case.workaround and { html.p { wording.cure(case) }, html.pre { case.workaround } }
    return {
        html.h1 { verdict, wording.title(case) },
        case.blame.failure and html.pre { case.blame.failure } or false,
        case.site and html.p { "It is ", case.site, "." } or false,
        origin and html.p { origin } or false,
        guilty and html.p { "Guilty: ", html.b { guilty } } or false,
        case.blame.bisect_note and html.p { "Note: ", case.blame.bisect_note, "." } or false,
        html.div {
            class = "pair",
            section("repro", heading, repro),
            section("workaround", "Workaround", cure or html.p { "None was found." }),
        },
        section("unchecked", "Not checked", unchecked and html.pre { unchecked }),
    }
end

---@param case tg.Case
---@return tg.Content
local function graph_view(case)
    local states = {}
    for _, measure in ipairs(case.first.profile or {}) do
        states[measure.value] = charts.is_wrong(measure) and "wrong" or states[measure.value] or "right"
    end
    local legend = {}
    for i, kind in ipairs { "wrong", "right", "unseen", "input" } do
        legend[i] = html.span { html.i { class = kind }, kind == "unseen" and "not stored, or a view" or kind }
    end
    return { drawing(case.graph, case.first.node, states), html.p { class = "legend", legend } }
end

---@param case tg.Case
---@return tg.Content
local function error_views(case)
    local profile, heat = case.first.profile, case.heat
    local about = "Each stored value in turn, judged on the inputs that its kernel really got."
    local map = heat and {
        html.p {
            "The errors in ",
            node_link(heat.value, case.graph),
            ", with its last dim across.",
            math.max(table.unpack(heat.block)) > 1 and CELL_SIZE:format(table.unpack(heat.block)),
        },
        charts.heat_map(heat),
    }
    return {
        section("errors", "Error against bound", profile and { html.p { about }, charts.along_the_graph(profile) }),
        section("elements", "The wrong elements", map),
    }
end

---@param stages table of tg.stages
---@return tg.Content
local function rewrite_view(stages)
    local sides = { ["-"] = {}, ["+"] = {} }
    for sign, line in (stages.changes or ""):gmatch "([-+]) ([^\n]*\n)" do
        table.insert(sides[sign], line)
    end
    local rewrite = stages.rewrite
    if stages.is_code then -- the kernels matter, and not what calls them
        sides["+"] = {}
        for i, kernel in ipairs(stages.kernels) do
            sides["+"][i] = i <= MOST_KERNELS and kernel.source
        end
    end
    return rewrite
        and {
            html.p { ("Rewrite #%d of the repro, in %s: %s"):format(rewrite.number, rewrite.pass, rewrite.rule) },
            html.div {
                class = "pair",
                html.div { html.h3 { "Before" }, html.pre { class = "removed", sides["-"] } },
                html.div { html.h3 { "After" }, html.pre { class = "added", sides["+"] } },
            },
        }
end

---@param kernel table of tg.stages
---@param case tg.Case
---@return tg.Content
local function kernel_view(kernel, case)
    local lines, links = {}, {}
    for line in kernel.source:gmatch "([^\n]*)\n?" do
        local code, name = line:match "^(.*; // )([%w_.]+)$"
        local class = name and name == case.blame.node and "first"
        lines[#lines + 1] = html.div { class = class, code or line, name and node_link(name, case.graph) or false }
    end
    for i, name in ipairs(kernel.nodes) do
        links[i] = { i > 1 and ", " or "It computes ", node_link(name, case.graph) }
    end
    return { html.h3 { kernel.name }, html.p { links }, html.pre { class = "kernel", lines } }
end

---Those that compute the first wrong node, or else the first few.
---@param stages table of tg.stages
---@param case tg.Case
---@return tg.Content
local function kernel_views(stages, case)
    local guilty, views = {}, {}
    for _, kernel in ipairs(stages.kernels) do
        for _, name in ipairs(kernel.nodes) do
            guilty[#guilty + 1] = name == case.blame.node and kernel or nil
        end
    end
    for i, kernel in ipairs(#guilty > 0 and guilty or stages.kernels) do
        views[i] = i <= MOST_KERNELS and kernel_view(kernel, case)
    end
    return #views > 0 and views
end

---Adds the stages, of which a compiler that crashes may have none, and makes the texts fit to post.
---@param case tg.Case
---@return tg.Case
function page.publish(case)
    local blame = case.blame
    local rewrite = blame.rewrite or (blame.pass == "aot_autograd" and blame.pass) or blame.rule or blame.pass
    local how = { on = failure.guilty_side(blame), rewrite = rewrite }
    local compiled = case.repro or case.shown
    local has_stages, stages = pcall(compiled and core.stages, compiled, how)
    case.stages, case.input = has_stages and stages or nil, case.input and privacy.path(case.input)
    return privacy.fields(case, case.graph)
end

---@param case tg.Case
---@return string
function page.render(case)
    local body = html.body {
        opening(case),
        section("graph", "The graph", case.graph and graph_view(case)),
        error_views(case),
        section("rewrite", "The guilty rewrite", case.stages and rewrite_view(case.stages)),
        section("kernel", "The kernel", case.stages and kernel_views(case.stages, case)),
        html.footer { case.input and case.input .. "; " or false, case.versions },
        html.script { { markup = SCROLL_TO_THE_BUG } },
    }
    local head = { html.title { wording.title(case) }, html.style { { markup = core.page_style } } }
    return page.HEAD .. html.render { head, body } .. "\n"
end

return page
