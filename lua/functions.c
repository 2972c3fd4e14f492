/* functions.c: the functions of `tg` that do what commands do. init.lua documents them. */
#include "lua/binding.h"

#include "base/inputs.h"
#include "io/export.h"
#include "io/load.h"
#include "reduce/random_graph.h"
#include "step/json.h"
#include <string.h>

Host *host_of(lua_State *L) {
    return script_of(L)->host;
}

/* An arena that the collector releases, for bindings that may raise while they hold memory. */
static int release_arena(lua_State *L) {
    arena_release(lua_touserdata(L, 1));
    return 0;
}

Arena *push_arena(lua_State *L) {
    Arena *arena = lua_newuserdatauv(L, sizeof *arena, 0);
    *arena = (Arena){0};
    if (luaL_newmetatable(L, "tg.arena")) {
        lua_pushcfunction(L, release_arena);
        lua_setfield(L, -2, "__gc");
    }
    lua_setmetatable(L, -2);
    return arena;
}

int return_graph(lua_State *L, Graph *graph, const Diag *d) {
    if (!graph)
        return script_raise(L, d);
    push_graph(L, graph);
    graph_release(graph);
    return 1;
}

static LoadOptions load_options(lua_State *L, int table) {
    VEC(const char *) settings = {0};
    lua_settop(L, table);
    Arena *arena = push_arena(L);
    if (!lua_istable(L, table) || lua_getfield(L, table, "set") != LUA_TTABLE)
        return (LoadOptions){0};
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        Text setting = {0};
        Arg value = to_arg(L, -1, arena);
        text_printf(&setting, "%s=", lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "?");
        arg_print(&setting, value);
        VEC_PUSH(arena, settings, text_move_to(&setting, arena));
    }
    return (LoadOptions){settings.items, settings.count};
}

static void add_script_options(lua_State *L, int table, LoadOptions *options) {
    VEC(const char *) arguments = {0};
    Arena *arena = push_arena(L);
    if (lua_istable(L, table) && lua_getfield(L, table, "graph") != LUA_TNIL)
        options->number = (int)luaL_checkinteger(L, -1);
    bool has_arguments = lua_istable(L, table) && lua_getfield(L, table, "args") == LUA_TTABLE;
    for (int i = 1; has_arguments && lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 2))
        VEC_PUSH(arena, arguments, arena_strdup(arena, luaL_tolstring(L, -1, NULL)));
    options->arguments = arguments.items;
    options->argument_count = arguments.count;
}

static int tg_export(lua_State *L) {
    Graph *graph = check_graph(L, 1);
    const char *path = luaL_checkstring(L, 2);
    Target target;
    Text data_file = {0};
    Diag d = {0};
    bool ok = choose_target(graph, option_string(L, 3, "on"), "cpu", &target, &d) &&
              export_graph(host_of(L), graph, &target, path, &data_file, &d);
    lua_pushstring(L, data_file.chars);
    text_free(&data_file);
    return ok ? 1 : script_raise(L, &d);
}

static int tg_load(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    LoadOptions options = load_options(L, 2);
    add_script_options(L, 2, &options);
    Diag d = {0};
    int input_count = inputs_count();
    Graph *graph = load_graph(host_of(L), path, &options, &d);
    inputs_truncate(input_count); /* a script may save over a graph that it has loaded */
    return return_graph(L, graph, &d);
}

static int tg_load_all(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    LoadOptions options = load_options(L, 2);
    add_script_options(L, 2, &options);
    Loaded loaded;
    Diag d = {0};
    int input_count = inputs_count();
    bool ok = load_graphs(host_of(L), path, &options, &loaded, &d);
    inputs_truncate(input_count);
    lua_newtable(L);
    for (int i = 0; ok && i < loaded.graphs.count; i++) {
        push_graph(L, loaded.graphs.items[i].graph);
        lua_rawseti(L, -2, i + 1);
    }
    loaded_free(&loaded);
    return ok ? 1 : script_raise(L, &d);
}

static int tg_parse_text(lua_State *L) {
    Text text = {0};
    text.chars = (char *)luaL_checklstring(L, 1, &text.length);
    LoadOptions options = load_options(L, 2);
    Diag d = {0};
    return return_graph(L, load_text(host_of(L), &text, "text", &options, &d), &d);
}

static Target target_option(lua_State *L, int table, const char *key, const Graph *graph,
                            const char *otherwise) {
    Target target;
    Diag d = {0};
    if (!choose_target(graph, option_string(L, table, key), otherwise, &target, &d))
        script_raise(L, &d);
    return target;
}

static int return_report(lua_State *L, json_t *report, const Diag *d) {
    return report ? return_json(L, report) : script_raise(L, d);
}

static int tg_run(lua_State *L) {
    Graph *graph = check_graph(L, 1);
    Target target = target_option(L, 2, "on", graph, "ref");
    Outcome outcome;
    Diag d = {0};
    json_t *report = inspect_run(host_of(L), &target, graph, &outcome, &d)
                         ? outcome_as_json(graph, &outcome)
                         : NULL;
    recording_free(&outcome.run);
    return return_report(L, report, &d);
}

static double tolerance_option(lua_State *L, const char *key, DiffOptions *options) {
    if (!lua_istable(L, 2) || lua_getfield(L, 2, key) == LUA_TNIL)
        return 0;
    options->has_tolerance = true;
    return luaL_checknumber(L, -1);
}

static DiffOptions diff_options(lua_State *L, const Graph *graph) {
    DiffOptions options = {target_option(L, 2, "on", graph, "cpu"),
                           target_option(L, 2, "against", NULL, "ref"), option_flag(L, 2, "quick"),
                           option_flag(L, 2, "profile")};
    options.rtol = tolerance_option(L, "rtol", &options);
    options.atol = tolerance_option(L, "atol", &options);
    if (lua_istable(L, 2) && lua_getfield(L, 2, "runs") != LUA_TNIL)
        options.runs = (int)luaL_checkinteger(L, -1);
    return options;
}

static Case case_argument(lua_State *L) {
    Graph *graph = check_graph(L, 1);
    return (Case){graph, graph->path ? graph->path : "the graph", 1, diff_options(L, graph)};
}

static void add_wording(lua_State *L, json_t *report, const Ruling *ruling, const Bisection *b) {
    if (report && option_flag(L, 2, "worded"))
        script_of(L)->console.add_wording(report, &ruling->worst->diff, b);
}

static int tg_bisect(lua_State *L) {
    Case subject = case_argument(L);
    Ruling ruling = {0};
    Bisection b = {0};
    Diag d = {0};
    bool ok =
        ruling_judge(&ruling, host_of(L), &subject, &d) && bisect(host_of(L), ruling.worst, &b, &d);
    json_t *report = ok ? bisection_as_json(&ruling, &b) : NULL;
    add_wording(L, report, &ruling, &b);
    bisection_free(&b);
    ruling_free(&ruling);
    return return_report(L, report, &d);
}

static double timeout_option(lua_State *L) {
    if (!lua_istable(L, 2) || lua_getfield(L, 2, "timeout") == LUA_TNIL)
        return 0;
    luaL_argcheck(L, lua_tonumber(L, -1) > 0, 2, "the timeout is a number of seconds above 0");
    return lua_tonumber(L, -1);
}

static int tg_diff(lua_State *L) {
    Case subject = case_argument(L);
    Host *host = host_of(L);
    double timeout = timeout_option(L), usual_timeout = host->timeout;
    bool had_own_timeout = host->has_own_timeout;
    if (timeout > 0)
        host_set_timeout(host, timeout);
    Ruling ruling = {0};
    Diag d = {0};
    json_t *report = ruling_judge(&ruling, host, &subject, &d) ? ruling_as_json(&ruling) : NULL;
    host->timeout = usual_timeout;
    host->has_own_timeout = had_own_timeout;
    add_wording(L, report, &ruling, NULL);
    ruling_free(&ruling);
    return return_report(L, report, &d);
}

static int tg_lower(lua_State *L) {
    Graph *graph = check_graph(L, 1);
    Target target = target_option(L, 2, "on", graph, "cpu");
    Diag d = {0};
    const char *last = option_string(L, 2, "to");
    return return_report(L, lower_as_json(host_of(L), &target, graph, last, true, &d), &d);
}

/* The first with that name as its rule or its pass, or else the last. */
static int rewrite_named(const Stepper *stepper, const char *name) {
    for (int i = 0; name && i < stepper->stages.log.count; i++) {
        const char *rule = stepper->stages.log.items[i].rule, *space = strchr(rule, ' ');
        if (str_equal(space ? space + 1 : rule, name) ||
            str_equal(stepper->stages.passes.items[stepper->stages.log.items[i].pass].name, name))
            return i + 1;
    }
    return stepper->stages.log.count;
}

static json_t *stages_as_json(Stepper *stepper, int number, Diag *d) {
    ScopedText changes = {0};
    json_t *report = json_pack("{s:o}", "kernels", kernels_as_json(&stepper->stages));
    if (number > 0 && number <= stepper->stages.log.count) {
        json_object_set_new(
            report, "is_code",
            json_boolean(!stepper->stages.lowering_at && number == stepper->stages.log.count));
        stepper_go_to_rewrite(stepper, number);
        stepper_changes(stepper, &changes, d);
        json_object_update_new(report,
                               json_pack("{s:o, s:o}", "rewrite", rewrite_as_json(stepper, number),
                                         "changes", json_text(text_str(&changes))));
    }
    return report;
}

static int tg_stages(lua_State *L) {
    Graph *graph = check_graph(L, 1);
    Target target = target_option(L, 2, "on", graph, "cpu");
    int type = lua_istable(L, 2) ? lua_getfield(L, 2, "rewrite") : LUA_TNIL;
    Stepper stepper = {0};
    Diag d = {0};
    json_t *report = NULL;
    if (stepper_prepare(&stepper, host_of(L), graph, &target, &d))
        report = stages_as_json(&stepper,
                                type == LUA_TSTRING   ? rewrite_named(&stepper, lua_tostring(L, -1))
                                : type == LUA_TNUMBER ? (int)lua_tointeger(L, -1)
                                                      : 0,
                                &d);
    stepper_reset(&stepper);
    return return_report(L, report, &d);
}

static int tg_value(lua_State *L) {
    Graph *graph = check_graph(L, 1), *expression;
    lua_settop(L, 3);
    Target target = target_option(L, 3, "on", graph, "ref");
    const char *text = luaL_tolstring(L, 2, NULL);
    Recording results;
    Diag d = {0};
    bool ok =
        inspect_expression(host_of(L), &(Scope){&target, graph}, text, &expression, &results, &d);
    json_t *report =
        ok ? tensor_as_json(text, results.output_count ? results.outputs[0] : NULL) : NULL;
    recording_free(&results);
    graph_release(expression);
    return return_report(L, report, &d);
}

static int tg_generate(lua_State *L) {
    uint64_t seed = (uint64_t)luaL_checkinteger(L, 1);
    Diag d = {0};
    return return_graph(L, graph_generate(host_of(L), seed, &d), &d);
}

/* extend(graph, seed, op_count, turn) is graph_extend, and may give nil. */
static int extend(lua_State *L) {
    Extension extension = {check_graph(L, 1), (int)luaL_checkinteger(L, 3),
                           (uint64_t)luaL_checkinteger(L, 4)};
    Graph *graph;
    Diag d = {0};
    if (!graph_extend(host_of(L), (uint64_t)luaL_checkinteger(L, 2), &extension, &graph, &d))
        return script_raise(L, &d);
    return graph ? return_graph(L, graph, &d) : 0;
}

/* What the target of that name can do. */
static int abilities(lua_State *L) {
    Target target;
    Diag d = {0};
    if (!target_find(luaL_checkstring(L, 1), &target, &d))
        return script_raise(L, &d);
    return return_json(L, json_pack("{s:s*, s:s*, s:s*, s:b}", "repro_suffix",
                                    target.kind->repro_suffix, "repro_needs",
                                    target.kind->repro_needs, "language", target.kind->language,
                                    "runs_patches", target.kind->runs_patches));
}

static int tg_ops(lua_State *L) {
    return return_json(L, ops_as_json(NULL));
}

void register_functions(lua_State *L) {
    static const luaL_Reg functions[] = {{"load", tg_load},
                                         {"load_all", tg_load_all},
                                         {"export", tg_export},
                                         {"parse", tg_parse_text},
                                         {"run", tg_run},
                                         {"diff", tg_diff},
                                         {"bisect", tg_bisect},
                                         {"lower", tg_lower},
                                         {"value", tg_value},
                                         {"ops", tg_ops},
                                         {"abilities", abilities},
                                         {"generate", tg_generate},
                                         {"extend", extend},
                                         {"stages", tg_stages},
                                         {"pool", new_pool},
                                         {"in_one_build", in_one_build},
                                         {"side_by_side", side_by_side},
                                         {"with_origins", with_origins},
                                         {"count_own_data", count_own_data},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
