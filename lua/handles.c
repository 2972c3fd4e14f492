/* handles.c: graphs and nodes as Lua objects. Each has one object at a time, so they serve as keys.
 */
#include "lua/binding.h"

#include "base/hash.h"
#include "format/tg/tg.h"
#include "io/export.h"
#include "ir/control.h"
#include "ir/original.h"

static const char graph_type[] = "tg.graph", node_type[] = "tg.node", handles_key[] = "tg.handles";

typedef struct Handle {
    Graph *graph;
    Value *value; /* NULL for the graph itself */
} Handle;

static void push_handle(lua_State *L, Graph *graph, Value *value) {
    const void *key = value ? (void *)value : (void *)graph;
    luaL_checkstack(L, 4, NULL);
    lua_getfield(L, LUA_REGISTRYINDEX, handles_key);
    if (lua_rawgetp(L, -1, key) == LUA_TNIL) {
        lua_pop(L, 1);
        Handle *handle = lua_newuserdatauv(L, sizeof *handle, 0);
        *handle = (Handle){graph_share(graph), value};
        luaL_setmetatable(L, value ? node_type : graph_type);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, -3, key);
    }
    lua_remove(L, -2);
}

/* Lua cannot see how much memory a graph holds, so each new one also drives the collector on. */
void push_graph(lua_State *L, Graph *graph) {
    push_handle(L, graph, NULL);
    size_t bytes = (size_t)graph->values.count * (sizeof(Value) + sizeof(Node));
    VEC_EACH(tensor, graph->tensors)
        bytes += (*tensor)->references == 1 ? tensor_byte_count(*tensor) : 0;
    lua_gc(L, LUA_GCSTEP, (int)(bytes >> 10 & 0xfffff) + 8);
}

void push_value(lua_State *L, Value *value) {
    push_handle(L, value->graph, value);
}

Graph *check_graph(lua_State *L, int index) {
    return ((Handle *)luaL_checkudata(L, index, graph_type))->graph;
}

Value *test_value(lua_State *L, int index) {
    const Handle *handle = luaL_testudata(L, index, node_type);
    return handle ? handle->value : NULL;
}

static int release_handle(lua_State *L) {
    graph_release(((Handle *)lua_touserdata(L, 1))->graph);
    return 0;
}

static int return_text(lua_State *L, Text *text) {
    lua_pushlstring(L, text_str(text), text->length);
    text_free(text);
    return 1;
}

static void push_values(lua_State *L, Value *const *values, int count) {
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        push_arg(L, arg_value(values[i]));
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_sizes(lua_State *L, const Size *sizes, int count) {
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushinteger(L, sizes[i].value);
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_args(lua_State *L, const Node *node, bool by_keyword) {
    lua_newtable(L);
    for (int i = 0; !node->input && i < node->op->params.count; i++) {
        const Param *param = &node->op->params.items[i];
        if (param->is_keyword != by_keyword)
            continue;
        push_arg(L, node->args[i]);
        if (by_keyword)
            lua_setfield(L, -2, param->name);
        else
            lua_rawseti(L, -2, i + 1);
    }
}

static void push_origin(lua_State *L, const Node *node) {
    if (node->origin.file)
        lua_pushfstring(L, "%s:%d", node->origin.file, node->origin.line);
    else
        lua_pushnil(L);
}

static void push_line(lua_State *L, const Node *node) {
    ScopedText line = {0};
    tg_print_node(&line, node);
    lua_pushstring(L, text_str(&line));
}

static void push_runs(lua_State *L, const Node *node) {
    lua_newtable(L);
    int count = 0;
    VEC_EACH(item, node->runs) {
        const Run *run = *item;
        if (!run->region)
            continue;
        lua_newtable(L);
        lua_pushinteger(L, run->turn);
        lua_setfield(L, -2, "turn");
        push_values(L, run->arguments.items, run->arguments.count);
        lua_setfield(L, -2, "arguments");
        push_values(L, run->results.items, run->results.count);
        lua_setfield(L, -2, "results");
        lua_rawseti(L, -2, ++count);
    }
}

static int node_field(lua_State *L) {
    enum {
        NAME,
        OP,
        DTYPE,
        SHAPE,
        STRIDES,
        OFFSET,
        IS_SCALAR,
        ARGS,
        KWARGS,
        OPERANDS,
        RESULTS,
        ORIGIN,
        TEXT,
        RUNS
    };
    static const char *const fields[] = {"name",    "op",        "dtype", "shape",  "strides",
                                         "offset",  "is_scalar", "args",  "kwargs", "operands",
                                         "results", "origin",    "text",  "runs"};
    const Value *value = test_value(L, 1);
    const Node *node = value->node;
    int field = 0;
    while (field < COUNT_OF(fields) && !str_equal(fields[field], lua_tostring(L, 2)))
        field++;
    switch (field) {
    case NAME:
        lua_pushstring(L, value_name(value));
        return 1;
    case OP:
    case DTYPE:
        lua_pushstring(L, field == OP ? node->op->name : dtype_name(value->dtype));
        return 1;
    case SHAPE:
    case STRIDES:
        push_sizes(L, field == SHAPE ? value->shape : value->strides, value->rank);
        return 1;
    case OFFSET:
        lua_pushinteger(L, value->offset.value);
        return 1;
    case IS_SCALAR:
        lua_pushboolean(L, value->is_scalar);
        return 1;
    case ARGS:
    case KWARGS:
        push_args(L, node, field == KWARGS);
        return 1;
    case OPERANDS:
        push_values(L, node->operands.items, node->input ? 0 : node->operands.count);
        return 1;
    case RESULTS:
        push_values(L, node->results.items, node->results.count);
        return 1;
    case TEXT:
        push_line(L, node);
        return 1;
    case RUNS:
        push_runs(L, node);
        return 1;
    case ORIGIN:
        push_origin(L, node);
        return 1;
    default:
        return 0;
    }
}

static int node_to_string(lua_State *L) {
    lua_pushstring(L, value_name(test_value(L, 1)));
    return 1;
}

static int node_concatenate(lua_State *L) {
    luaL_tolstring(L, 1, NULL);
    luaL_tolstring(L, 2, NULL);
    lua_concat(L, 2);
    return 1;
}

enum { INPUTS = 1, OPS = 2, OPS_IN_RUNS = 4 };

static bool is_listed(const Node *node, int which) {
    return node->input ? which & INPUTS && !node->input->is_implicit
                       : which & (node->run ? OPS_IN_RUNS : OPS);
}

static int next_node(lua_State *L) {
    const Graph *graph = check_graph(L, 1);
    const Value *last = test_value(L, 2);
    for (int id = last ? last->node->id + 1 : 0; id < graph->nodes.count; id++) {
        if (is_listed(graph->nodes.items[id], INPUTS | OPS)) {
            push_value(L, node_first_named(graph->nodes.items[id]));
            return 1;
        }
    }
    return 0;
}

static int graph_nodes(lua_State *L) {
    check_graph(L, 1);
    lua_pushcfunction(L, next_node);
    lua_pushvalue(L, 1);
    return 2;
}

static int list_nodes(lua_State *L, int which) {
    const Graph *graph = check_graph(L, 1);
    lua_newtable(L);
    int count = 0;
    VEC_EACH(node, graph->nodes) {
        if (is_listed(*node, which)) {
            push_value(L, node_first_named(*node));
            lua_rawseti(L, -2, ++count);
        }
    }
    return 1;
}

static int graph_inputs(lua_State *L) {
    return list_nodes(L, INPUTS);
}

static int graph_ops(lua_State *L) {
    return list_nodes(L, OPS | (lua_toboolean(L, 2) ? OPS_IN_RUNS : 0));
}

static void push_region_op(lua_State *L, const Node *node) {
    lua_newtable(L);
    lua_pushstring(L, node_result(node)->graph->region->name);
    lua_setfield(L, -2, "region");
    lua_pushstring(L, node_name(node));
    lua_setfield(L, -2, "name");
    lua_pushstring(L, node->op->name);
    lua_setfield(L, -2, "op");
    lua_newtable(L);
    for (int i = 0; i < node->operands.count; i++) {
        lua_pushstring(L, value_name(node->operands.items[i]));
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "operands");
}

static int graph_region_ops(lua_State *L) {
    const Graph *graph = check_graph(L, 1);
    RegionList regions = graph_regions(graph, push_arena(L));
    lua_newtable(L);
    int count = 0;
    VEC_EACH(region, regions) {
        for (int id = (*region)->parameter_count; id < (*region)->graph->nodes.count; id++) {
            push_region_op(L, (*region)->graph->nodes.items[id]);
            lua_rawseti(L, -2, ++count);
        }
    }
    return 1;
}

static int graph_language_method(lua_State *L) {
    lua_pushstring(L, graph_language(check_graph(L, 1)));
    return 1;
}

static void set_given_values(lua_State *L, const char *key, ValueList values) {
    lua_newtable(L);
    int count = 0;
    VEC_EACH(value, values) {
        if (*value) {
            push_value(L, *value);
            lua_rawseti(L, -2, ++count);
        }
    }
    lua_setfield(L, -2, key);
}

static int graph_originals(lua_State *L) {
    const Graph *graph = check_graph(L, 1);
    if (!graph_language(graph))
        return 0;
    lua_newtable(L);
    int count = 0;
    VEC_EACH(node, graph->nodes) {
        const Original *original = (*node)->original;
        if (!original)
            continue;
        lua_newtable(L);
        lua_pushstring(L, original->label);
        lua_setfield(L, -2, "label");
        set_given_values(L, "operands", original->operands);
        set_given_values(L, "results", original->results);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int graph_outputs(lua_State *L) {
    const Graph *graph = check_graph(L, 1);
    push_values(L, graph->outputs.items, graph->outputs.count);
    return 1;
}

static int graph_node(lua_State *L) {
    Value *value = graph_find(check_graph(L, 1), luaL_checkstring(L, 2));
    if (value)
        push_value(L, value);
    return value != NULL;
}

static int graph_to_string(lua_State *L) {
    Text text = {0};
    tg_print(&text, check_graph(L, 1), TG_LISTING);
    return return_text(L, &text);
}

static int graph_text(lua_State *L) {
    Text text = {0};
    tg_print(&text, check_graph(L, 1), TG_WHOLE);
    return return_text(L, &text);
}

static int graph_options(lua_State *L) {
    const Graph *graph = check_graph(L, 1);
    lua_newtable(L);
    for (int i = 0; i < graph->options.count; i++) {
        lua_pushstring(L, graph->options.items[i].name);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int graph_digest(lua_State *L) {
    const Graph *graph = check_graph(L, 1);
    Text text = {0};
    tg_print(&text, graph, TG_LISTING);
    VEC_EACH(node, graph->nodes) {
        const Tensor *data = (*node)->input ? (*node)->input->data.tensor : NULL;
        if (data)
            text_puts(&text, hash_digest(data->bytes, tensor_byte_count(data)).hex);
    }
    Digest digest = hash_digest(text.chars, text.length);
    text_free(&text);
    lua_pushstring(L, digest.hex);
    return 1;
}

/* A file cannot name a program, and need not name the default. */
static const char *target_to_name(lua_State *L, const Graph *graph, const char *wanted) {
    Target target;
    Diag d = {0};
    if (wanted && !target_find(wanted, &target, &d))
        script_raise(L, &d);
    bool is_left =
        !wanted || target.kind->runs_named_file || (!graph->target && str_equal(wanted, "cpu"));
    return is_left ? graph->target : wanted;
}

static int graph_save(lua_State *L) {
    Graph *graph = check_graph(L, 1);
    const char *path = luaL_checkstring(L, 2), *own_target = graph->target;
    Text data_file = {0};
    Diag d = {0};
    graph->target = target_to_name(L, graph, luaL_optstring(L, 3, NULL));
    bool ok = export_save(host_of(L), graph, path, &data_file, &d);
    graph->target = own_target;
    if (ok)
        return data_file.length ? return_text(L, &data_file) : 0;
    text_free(&data_file);
    return script_raise(L, &d);
}

static void new_type(lua_State *L, const char *name, const luaL_Reg *metamethods) {
    luaL_newmetatable(L, name);
    luaL_setfuncs(L, metamethods, 0);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__metatable");
}

void register_handles(lua_State *L) {
    static const luaL_Reg methods[] = {{"nodes", graph_nodes},
                                       {"inputs", graph_inputs},
                                       {"ops", graph_ops},
                                       {"region_ops", graph_region_ops},
                                       {"language", graph_language_method},
                                       {"originals", graph_originals},
                                       {"outputs", graph_outputs},
                                       {"node", graph_node},
                                       {"text", graph_text},
                                       {"save", graph_save},
                                       {"edit", graph_edit_method},
                                       {"options", graph_options},
                                       {"digest", graph_digest},
                                       {NULL, NULL}};
    new_type(L, node_type,
             (const luaL_Reg[]){{"__gc", release_handle},
                                {"__index", node_field},
                                {"__tostring", node_to_string},
                                {"__concat", node_concatenate},
                                {NULL, NULL}});
    new_type(L, graph_type,
             (const luaL_Reg[]){
                 {"__gc", release_handle}, {"__tostring", graph_to_string}, {NULL, NULL}});
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    lua_newtable(L);
    lua_newtable(L);
    lua_pushstring(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    lua_setfield(L, LUA_REGISTRYINDEX, handles_key);
    lua_pop(L, 2);
}
