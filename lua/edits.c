/* edits.c: graph:edit, which turns a table into one of the two kinds of surgery; and the
 * other copies of graphs that reduction and reports need. */
#include "lua/binding.h"

#include "ir/control.h"
#include "ir/original.h"
#include "reduce/reimport.h"
#include "reduce/turns.h"

static Value *own_value(lua_State *L, int index, const Graph *graph) {
    Value *value = lua_type(L, index) == LUA_TSTRING ? graph_find(graph, lua_tostring(L, index))
                                                     : test_value(L, index);
    if (!value || value->graph != graph)
        luaL_error(L, "%s is not a node of this graph", luaL_tolstring(L, index, NULL));
    return value;
}

static ValueList value_list_option(lua_State *L, const char *key, const Graph *graph,
                                   Arena *arena) {
    ValueList list = {0};
    bool is_given = lua_getfield(L, 2, key) == LUA_TTABLE;
    for (int i = 1; is_given && lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 1))
        if (!is_none(L, -1))
            VEC_PUSH(arena, list, own_value(L, -1, graph));
    return list;
}

typedef struct InnerBypass {
    const char *region, *value, *other;
} InnerBypass;

static Value *bypass_in_region(const Value *value, void *context) {
    const InnerBypass *b = context;
    bool is_it =
        str_equal(value->graph->region->name, b->region) && str_equal(value->name, b->value);
    Value *other = is_it ? graph_find(value->graph, b->other) : NULL;
    return other && other->id < value->id && value_same_type(other, value) &&
                   other->is_scalar == value->is_scalar
               ? other
               : NULL;
}

static Graph *edit_region(lua_State *L, const Graph *graph, Diag *d) {
    InnerBypass b = {option_string(L, 2, "region")};
    if (lua_getfield(L, 2, "bypass") == LUA_TTABLE && (lua_pushnil(L), lua_next(L, -2))) {
        b.value = luaL_checkstring(L, -2);
        b.other = luaL_checkstring(L, -1);
    }
    RegionChange change = {.bypass = bypass_in_region, .context = &b};
    return graph_edit(host_of(L), graph, &(Edit){.in_regions = &change}, d);
}

static Graph *edit_loop(lua_State *L, const Graph *graph, Diag *d) {
    lua_getfield(L, 2, "loop");
    const Node *loop = own_value(L, -1, graph)->node;
    lua_getfield(L, 2, "turn");
    return loop_from_turn(host_of(L), loop, (int)luaL_checkinteger(L, -1), d);
}

static Graph *edit_ops(lua_State *L, const Graph *graph, Arena *arena, Diag *d) {
    if (option_flag(L, 2, "region") || option_flag(L, 2, "loop"))
        return (option_flag(L, 2, "loop") ? edit_loop : edit_region)(L, graph, d);
    ValueList opened = value_list_option(L, "open", graph, arena);
    bool *is_opened = ARENA_NEW(arena, bool, graph->nodes.count);
    VEC_EACH(value, opened)
        is_opened[(*value)->node->id] = true;
    ValueList outputs = value_list_option(L, "outputs", graph, arena),
              cuts = value_list_option(L, "cut", graph, arena);
    bool *is_cut = ARENA_NEW(arena, bool, graph->values.count);
    VEC_EACH(cut, cuts)
        is_cut[(*cut)->id] = true;
    Value **bypass = ARENA_NEW(arena, Value *, graph->values.count);
    if (lua_getfield(L, 2, "bypass") == LUA_TTABLE)
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
            bypass[own_value(L, -2, graph)->id] = own_value(L, -1, graph);
    Edit edit = {option_flag(L, 2, "outputs") ? &outputs : NULL,
                 is_cut,
                 bypass,
                 option_flag(L, 2, "dense"),
                 option_flag(L, 2, "writes"),
                 .is_opened = is_opened};
    bool keeps_originals =
        !option_flag(L, 2, "spelt") && !opened.count && edit_suits_originals(graph, &edit);
    return (keeps_originals ? originals_edit : graph_edit)(host_of(L), graph, &edit, d);
}

static int64_t list_item(lua_State *L, int table, const char *key, int place, int64_t otherwise) {
    int top = lua_gettop(L);
    bool is_given =
        lua_getfield(L, table, key) == LUA_TTABLE && lua_rawgeti(L, -1, place + 1) != LUA_TNIL;
    int64_t item = is_given ? luaL_checkinteger(L, -1) : otherwise;
    lua_settop(L, top);
    return item;
}

static void read_window(lua_State *L, int table, const Value *input, Layout *window) {
    for (int dim = 0; dim < window->rank; dim++) {
        int64_t whole = window->shape[dim], start = list_item(L, table, "start", dim, 0);
        int64_t length = list_item(L, table, "shape", dim, whole);
        if (start < 0 || start > whole || length < 0 || length > whole - start)
            luaL_error(L, "the window leaves dim %d of %s", dim, value_name(input));
        window->shape[dim] = length;
        window->offset += start * window->strides[dim];
    }
    lua_getfield(L, table, "squeeze");
    for (lua_Integer left = lua_tointeger(L, -1);
         left > 0 && window->rank > 0 && window->shape[0] == 1; left--) {
        for (int dim = 1; dim < window->rank; dim++) {
            window->shape[dim - 1] = window->shape[dim];
            window->strides[dim - 1] = window->strides[dim];
        }
        window->rank--;
    }
}

/* Reads the table on top of the stack, and leaves it there. */
static const InputChange *read_change(lua_State *L, const Value *input, Arena *arena) {
    int table = lua_gettop(L);
    if (!lua_istable(L, table) || !input->node->input || input->is_scalar)
        luaL_error(L, "%s must be an input tensor, and its change a table", value_name(input));
    InputChange change = input_unchanged(input);
    read_window(L, table, input, &change.window);
    const char *dtype = option_string(L, table, "dtype");
    if (dtype && !dtype_from_name(dtype, &change.dtype))
        luaL_error(L, "there is no dtype '%s'", dtype);
    if (lua_getfield(L, table, "fill") == LUA_TNUMBER)
        change.fill = to_arg(L, lua_gettop(L), arena);
    change.is_rounded = option_flag(L, table, "round");
    lua_settop(L, table);
    return arena_copy(arena, &change, 1, sizeof change);
}

static Graph *shrink(lua_State *L, const Graph *graph, Arena *arena, Diag *d) {
    const InputChange **inputs = ARENA_NEW(arena, const InputChange *, graph->values.count);
    if (lua_getfield(L, 2, "inputs") == LUA_TTABLE) {
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
            const Value *input = own_value(L, -2, graph);
            inputs[input->id] = read_change(L, input, arena);
        }
    }
    Shrink how = {inputs, list_item(L, 2, "resize", 0, 0), list_item(L, 2, "resize", 1, 0),
                  option_flag(L, 2, "static"), option_string(L, 2, "drop_option")};
    return (graph_language(graph) ? originals_shrink : graph_shrink)(host_of(L), graph, &how, d);
}

static bool has_any(lua_State *L, const char *const *keys) {
    while (*keys && !option_flag(L, 2, *keys))
        keys++;
    return *keys != NULL;
}

int graph_edit_method(lua_State *L) {
    const Graph *graph = check_graph(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    bool keeps_ops =
        has_any(L, (const char *[]){"inputs", "resize", "static", "drop_option", NULL});
    if (keeps_ops && has_any(L, (const char *[]){"outputs", "cut", "bypass", "open", "loop", NULL}))
        return luaL_error(L, "one edit changes either the ops, or sizes, data and options");
    Arena *arena = push_arena(L);
    Diag d = {0};
    Graph *edited = (keeps_ops ? shrink : edit_ops)(L, graph, arena, &d);
    arena_release(arena);
    if (d.failure != FAIL_INPUT && !(keeps_ops && d.failure == FAIL_UNAVAILABLE))
        return return_graph(L, edited, &d);
    lua_pushnil(L);
    lua_pushstring(L, d.message);
    return 2;
}

static void copy_nodes(Graph *to, void *model) {
    const Graph *from = model;
    graph_copy_nodes(to, from);
    VEC_EACH(output, from->outputs)
        VEC_PUSH(&to->arena, to->outputs, *output ? to->values.items[(*output)->id] : NULL);
    graph_copy_originals(to, from);
}

/* in_one_build(graph) gives a copy whose kernels are built as one file, which is quicker. */
int in_one_build(lua_State *L) {
    Graph *model = check_graph(L, 1), *copy = graph_new_like(model);
    Diag d = {0};
    return_graph(L, copy, &d);
    copy->is_one_build = true;
    return graph_try(copy, copy_nodes, model, &d) ? 1 : script_raise(L, &d);
}

/* side_by_side(graphs, last) merges as many of them as it can, from the first on, and then `last`.
 * Gives that graph and their number. */
int side_by_side(lua_State *L) {
    Graph *last = check_graph(L, 2);
    luaL_checktype(L, 1, LUA_TTABLE);
    Arena *arena = push_arena(L);
    VEC(Graph *) parts = {0};
    while (graph_can_merge(last, last) && lua_rawgeti(L, 1, parts.count + 1) != LUA_TNIL &&
           graph_can_merge(check_graph(L, -1), last)) {
        VEC_PUSH(arena, parts, check_graph(L, -1));
        lua_pop(L, 1);
    }
    VEC_PUSH(arena, parts, last);
    Diag d = {0};
    if (parts.count > 1)
        return_graph(L, graph_merge(parts.items, parts.count, &d), &d);
    else
        lua_pushvalue(L, 2);
    lua_pushinteger(L, parts.count - 1);
    return 2;
}

/* with_origins(graph, rename) gives a copy in which the file of each origin is rename(file). It has
 * no expectations, and does not name the files that its data came from. */
int with_origins(lua_State *L) {
    Graph *model = check_graph(L, 1), *copy = graph_new_like(model);
    Diag d = {0};
    return_graph(L, copy, &d);
    if (!graph_try(copy, copy_nodes, model, &d))
        return script_raise(L, &d);
    NodeList nodes = graph_all_nodes(copy, push_arena(L));
    VEC_EACH(node, nodes) {
        if ((*node)->input)
            ((Input *)(*node)->input)->data.file = NULL;
        if (!(*node)->origin.file)
            continue;
        lua_pushvalue(L, 2);
        lua_pushstring(L, (*node)->origin.file);
        lua_call(L, 1, 1);
        ((Node *)*node)->origin.file = arena_strdup(&copy->arena, lua_tostring(L, -1));
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return 1;
}

/* How many numbers of a graph's inputs may be the user's own: not generated, nor all 0, 1 or -1. */
int count_own_data(lua_State *L) {
    const Graph *graph = check_graph(L, 1);
    lua_Integer count = 0;
    VEC_EACH(node, graph->nodes) {
        const Input *input = (*node)->input;
        if (!input || !input->data.tensor || !input->data.tensor->count ||
            input->role == ROLE_SIZE ||
            (input->data.kind != DATA_STORED && input->data.kind != DATA_FULL))
            continue;
        const Tensor *tensor = input->data.tensor;
        double magnitude = number_magnitude(tensor_get(tensor, 0));
        if (tensor->count > 1 && data_of_tensor(input->data.tensor).kind == DATA_STORED)
            count += tensor->count;
        else
            count += magnitude != 0 && magnitude != 1;
    }
    lua_pushinteger(L, count);
    return 1;
}
