/* binding.h: what the parts of the `tg` module share.
 * Lua raises errors with longjmp, so a binding releases what it holds before it raises. */
#pragma once
#include "lower/sweep.h"
#include "lua/script.h"
#include <lauxlib.h>

struct Script {
    lua_State *L;
    Host *host;
    Console console;
    Arena arena;
    uint64_t history;
    Diag raised; /* the last failure that became a Lua error, so that its kind survives */
};

Script *script_of(lua_State *L);
bool script_load_file(lua_State *L, const char *path, Diag *d); /* pushes it as a function */
int script_raise(lua_State *L, const Diag *d);
/* lua_pcall, with the error as a failure. */
bool script_pcall(lua_State *L, int argument_count, int result_count, Diag *d);

/* handles.c: graphs and nodes. A node is one value of a graph, and keeps that graph alive. */
void register_handles(lua_State *L);
void push_graph(lua_State *L, Graph *graph); /* takes a reference of its own */
Graph *check_graph(lua_State *L, int index);
void push_value(lua_State *L, Value *value);
Value *test_value(lua_State *L, int index); /* NULL when it is no node */

/* convert.c */
void register_conversions(lua_State *L);
void push_none(lua_State *L);
bool is_none(lua_State *L, int index);
void push_arg(lua_State *L, Arg arg);
void push_json(lua_State *L, const json_t *json);  /* "nan", "inf" and "-inf" become numbers */
int return_json(lua_State *L, json_t *json);       /* pushes it, releases it, and gives 1 */
json_t *to_json(lua_State *L, int index);          /* of a shallow table with string keys */
Arg to_arg(lua_State *L, int index, Arena *arena); /* may raise */
const char *option_string(lua_State *L, int table, const char *key); /* NULL when absent */
bool option_flag(lua_State *L, int table, const char *key);

/* plan.c */
void set_kernel_nodes(lua_State *L, const Kernel *kernel); /* in the table on top of the stack */
bool edit_plan(void *script, const UserRule *rule, const Lowering *lowering, PlanEdit *edit,
               Diag *d);

/* hooks.c, console.c, system.c and functions.c: each adds its functions to the table on top of the
 * stack. */
void register_hooks(lua_State *L);
void register_console(lua_State *L);
void register_system(lua_State *L);
void register_functions(lua_State *L);
Host *host_of(lua_State *L);
Arena *push_arena(lua_State *L); /* lives as long as the value that it pushes */
int return_graph(lua_State *L, Graph *graph, const Diag *d); /* raises if it is NULL */

/* edits.c */
int graph_edit_method(lua_State *L);
int in_one_build(lua_State *L);
int side_by_side(lua_State *L);
int with_origins(lua_State *L);
int count_own_data(lua_State *L);

/* pool.c */
int new_pool(lua_State *L);
