/* hooks.c: tg.rule and the two kinds of patch, and the builder that rules are given.
 *
 * A rule sees the nodes of the graph being swept, and builds in the new one. The builder accepts
 * values of both, so a rule can match on its operands' ops and need not know that there are two. */
#include "lua/binding.h"

#include "lower/program.h"

static const char builder_type[] = "tg.builder";

typedef struct Builder {
    Sweep *sweep; /* NULL once the rule has returned */
    Node *kept_root;
} Builder;

/* Using the node itself as an operand keeps it, under a new name. */
static Value *in_new_graph(Value *value, void *context) {
    Builder *b = context;
    Sweep *sweep = b->sweep;
    Graph *to = sweep->to;
    if (value->graph == to && value->id < to->values.count && to->values.items[value->id] == value)
        return value;
    graph_require(
        to, value->graph == sweep->from,
        "'%s' is not in this graph any more; a rule cannot keep nodes from an earlier call",
        value_name(value));
    if (value->node == sweep->node && !b->kept_root) {
        b->kept_root = sweep_keep(sweep, sweep->node);
        VEC_EACH(result, b->kept_root->results)
            (*result)->name = NULL;
    }
    return sweep_mapped(value, sweep);
}

typedef struct Building {
    Builder *builder;
    const char *op;
    Arguments arguments;
    Node *built;
} Building;

static void build(Graph *graph, void *context) {
    Building *building = context;
    Arguments moved = {0};
    for (int i = 0; i < building->arguments.values.count; i++)
        arguments_add(&moved, &graph->arena, building->arguments.keywords.items[i],
                      arg_copy(&graph->arena, building->arguments.values.items[i], in_new_graph,
                               building->builder));
    building->built = graph_call(graph, building->op, &moved, NULL);
}

static bool try_build(Building *building, Diag *d) {
    Builder before = *building->builder;
    if (graph_try(before.sweep->to, build, building, d))
        return true;
    *building->builder = before;
    return false;
}

static bool holds_keywords(lua_State *L, int index) {
    if (!lua_istable(L, index))
        return false;
    lua_pushnil(L);
    bool has_any = lua_next(L, index), has_name = has_any && lua_type(L, -2) == LUA_TSTRING;
    lua_pop(L, has_any ? 2 : 0);
    return has_name;
}

static void read_arguments(lua_State *L, Arguments *arguments, Arena *arena) {
    int last = lua_gettop(L);
    bool has_keywords = last > 1 && holds_keywords(L, last);
    for (int index = 2; index <= last - has_keywords; index++)
        arguments_add(arguments, arena, NULL, to_arg(L, index, arena));
    for (lua_pushnil(L); has_keywords && lua_next(L, last); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING)
            luaL_error(L, "the last table holds keywords, so it cannot hold a list too");
        arguments_add(arguments, arena, arena_strdup(arena, lua_tostring(L, -2)),
                      to_arg(L, -1, arena));
    }
}

/* An empty last table is an empty list where that fits, and otherwise no keywords. */
static int call_op(lua_State *L) {
    Building building = {luaL_checkudata(L, 1, builder_type), lua_tostring(L, lua_upvalueindex(1))};
    if (!building.builder->sweep)
        return luaL_error(L, "a builder works only while its rule runs");
    Arguments *arguments = &building.arguments;
    read_arguments(L, arguments, &building.builder->sweep->scratch);
    Diag d = {0};
    if (!try_build(&building, &d)) {
        const Arg *last = arguments->values.count ? &VEC_LAST(arguments->values) : NULL;
        if (!last || last->kind != ARG_LIST || last->count > 0 || VEC_LAST(arguments->keywords))
            return script_raise(L, &d);
        arguments->values.count--;
        diag_clear(&d);
        if (!try_build(&building, &d))
            return script_raise(L, &d);
    }
    VEC_EACH(result, building.built->results)
        push_value(L, *result);
    return building.built->results.count;
}

static int find_op(lua_State *L) {
    luaL_checkstring(L, 2);
    lua_pushcclosure(L, call_op, 1);
    return 1;
}

typedef struct Returned {
    Builder *builder;
    Arg values;
    ValueList *results;
} Returned;

static void take_results(Graph *graph, void *context) {
    Returned *returned = context;
    Arg list = returned->values;
    if (list.count == 1 && list.items[0].kind == ARG_LIST)
        list = list.items[0];
    for (int i = 0; i < list.count; i++) {
        Arg item = list.items[i];
        graph_require(graph, item.kind == ARG_VALUE || item.kind == ARG_NONE,
                      "it must return nodes, or nil to decline");
        VEC_PUSH(&graph->arena, *returned->results,
                 item.kind == ARG_VALUE ? in_new_graph(item.value, returned->builder) : NULL);
    }
}

/* Runs protected. Its arguments are the rule's function, the node, the builder and a Returned. */
static int call_rule(lua_State *L) {
    Returned *returned = lua_touserdata(L, 4);
    Sweep *sweep = returned->builder->sweep;
    lua_settop(L, 3);
    lua_call(L, 2, LUA_MULTRET);
    int count = lua_gettop(L);
    if (count == 0 ||
        (count == 1 && (!lua_toboolean(L, 1) || test_value(L, 1) == node_result(sweep->node))))
        return 0;
    Arg *items = ARENA_NEW(&sweep->scratch, Arg, count);
    for (int i = 0; i < count; i++)
        items[i] = to_arg(L, i + 1, &sweep->scratch);
    returned->values = arg_list(items, count);
    return 0;
}

static bool rewrite(void *context, const UserRule *rule, Sweep *sweep, const Node *node,
                    ValueList *results, Diag *d) {
    lua_State *L = ((Script *)context)->L;
    lua_checkstack(L, LUA_MINSTACK);
    Builder *builder = lua_newuserdatauv(L, sizeof *builder, 0);
    *builder = (Builder){sweep};
    luaL_setmetatable(L, builder_type);
    Returned returned = {builder, arg_list(NULL, 0), results};
    lua_pushcfunction(L, call_rule);
    lua_rawgeti(L, LUA_REGISTRYINDEX, rule->handle);
    push_value(L, node_result(node));
    lua_pushvalue(L, -4);
    lua_pushlightuserdata(L, &returned);
    bool ok = script_pcall(L, 4, 0, d) && graph_try(sweep->to, take_results, &returned, d);
    builder->sweep = NULL;
    lua_pop(L, 1);
    return ok;
}

static void push_kernel(lua_State *L, const Lowering *lowering, const Kernel *kernel) {
    lua_newtable(L);
    lua_pushstring(L, kernel->name);
    lua_setfield(L, -2, "name");
    lua_pushstring(L, kernel->source);
    lua_setfield(L, -2, "source");
    lua_pushstring(L, device_names[lowering->options.device]);
    lua_setfield(L, -2, "target");
    set_kernel_nodes(L, kernel);
}

static bool patch(void *context, const UserRule *rule, const Lowering *lowering,
                  const Kernel *kernel, Text *edited, Diag *d) {
    lua_State *L = ((Script *)context)->L;
    lua_checkstack(L, LUA_MINSTACK);
    lua_rawgeti(L, LUA_REGISTRYINDEX, rule->handle);
    push_kernel(L, lowering, kernel);
    if (!script_pcall(L, 1, 1, d))
        return false;
    if (lua_type(L, -1) == LUA_TSTRING)
        text_puts(edited, lua_tostring(L, -1));
    else if (lua_toboolean(L, -1))
        diag_fail(d, "it must return the new source, or nil to decline");
    lua_pop(L, 1);
    return !d->failure;
}

/* Loading a script again replaces its rules. */
static int add_rule(lua_State *L, Pass pass, const char *op, const char *function_key) {
    Script *script = script_of(L);
    const char *name = option_string(L, 1, "name");
    if (!name || lua_getfield(L, 1, function_key) != LUA_TFUNCTION)
        return luaL_error(L, "give it a 'name' and the function '%s'", function_key);
    UserRule rule = {{arena_strdup(&script->arena, name), false, "from a script", true},
                     pass,
                     arena_strdup(&script->arena, op),
                     luaL_ref(L, LUA_REGISTRYINDEX)};
    Hooks *hooks = &script->host->hooks;
    *hooks = (Hooks){hooks->rules, rewrite, patch, edit_plan, script, hooks->changes + 1};
    VEC_EACH(old, hooks->rules) {
        if (str_equal(old->rule.name, name) && old->pass == pass && str_equal(old->op, op)) {
            luaL_unref(L, LUA_REGISTRYINDEX, old->handle);
            *old = rule;
            return 0;
        }
    }
    VEC_PUSH(&script->arena, hooks->rules, rule);
    return 0;
}

static int tg_rule(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const char *pass_name = option_string(L, 1, "pass"), *op = option_string(L, 1, "op"), *overload;
    Pass pass = PASS_DECOMPOSE;
    Diag d = {0};
    if (pass_name && !pass_from_name(pass_name, &pass, &d))
        return script_raise(L, &d);
    if (pass >= PASS_FUSE)
        return luaL_error(
            L, "rules rewrite graphs, so their pass is functionalize, decompose or simplify");
    const Op *known = op ? bind_lookup(&script_of(L)->arena, op, &overload) : NULL;
    if (op && !known && !op_find(lua_pushfstring(L, "tg.%s", op))) {
        op_suggest(op, &d);
        return script_raise(L, &d);
    }
    return add_rule(L, pass, known ? known->name : op, "rewrite");
}

static int tg_patch_kernel(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    return add_rule(L, PASS_EMIT, NULL, "edit");
}

static int tg_patch_plan(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    return add_rule(L, PASS_BUFFERS, NULL, "edit");
}

void register_hooks(lua_State *L) {
    luaL_newmetatable(L, builder_type);
    lua_pushcfunction(L, find_op);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_setfuncs(L,
                  (const luaL_Reg[]){{"rule", tg_rule},
                                     {"patch_kernel", tg_patch_kernel},
                                     {"patch_plan", tg_patch_plan},
                                     {NULL, NULL}},
                  0);
}
