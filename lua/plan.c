/* plan.c: the table that tg.patch_plan hands to a script, and what is read back from it.
 * Buffers are named by their places in `plan.buffers`, from 1. */
#include "lua/binding.h"

#include "lower/program.h"

static void set_string(lua_State *L, const char *key, const char *string) {
    lua_pushstring(L, string);
    lua_setfield(L, -2, key);
}

static void set_integer(lua_State *L, const char *key, int64_t integer) {
    lua_pushinteger(L, integer);
    lua_setfield(L, -2, key);
}

static void set_flag(lua_State *L, const char *key, bool flag) {
    lua_pushboolean(L, flag);
    lua_setfield(L, -2, key);
}

static void set_buffers(lua_State *L, const char *key, const BufferList *list) {
    lua_newtable(L);
    for (int i = 0; i < list->count; i++) {
        lua_pushinteger(L, list->items[i] + 1);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, key);
}

static void push_buffer(lua_State *L, const Buffer *buffer) {
    lua_newtable(L);
    set_string(L, "name", value_name(buffer->value));
    set_string(L, "dtype", dtype_name(buffer->value->dtype));
    set_integer(L, "bytes", buffer_bytes(buffer));
    set_integer(L, "slot", buffer->slot + 1);
    set_flag(L, "is_input", buffer->value->node->input != NULL);
    set_flag(L, "is_result", buffer->is_result);
    push_value(L, node_first_named(buffer->value->node->source));
    lua_setfield(L, -2, "node");
}

void set_kernel_nodes(lua_State *L, const Kernel *kernel) {
    lua_newtable(L);
    for (int i = 0; i < kernel->sources.count; i++) {
        push_value(L, node_first_named(kernel->sources.items[i]));
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "nodes");
}

static void push_plan(lua_State *L, const Lowering *lowering) {
    const Program *program = lowering->program;
    lua_newtable(L);
    set_string(L, "target", device_names[lowering->options.device]);
    lua_newtable(L);
    for (int id = 0; id < program->buffers.count; id++) {
        push_buffer(L, &program->buffers.items[id]);
        lua_rawseti(L, -2, id + 1);
    }
    lua_setfield(L, -2, "buffers");
    lua_newtable(L);
    for (int i = 0; i < program->launches.count; i++) {
        const Launch *launch = &program->launches.items[i];
        lua_newtable(L);
        set_string(L, "kernel", launch->kernel->name);
        set_buffers(L, "reads", &launch->reads);
        set_buffers(L, "writes", &launch->writes);
        set_kernel_nodes(L, launch->kernel);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "launches");
}

/* The rest may raise. Each takes the value on top of the stack off it. */
static int pop_buffer(lua_State *L, const Program *program) {
    lua_Integer place = lua_tointeger(L, -1);
    if (place < 1 || place > program->buffers.count)
        luaL_error(L, "%s is not the place of a buffer", luaL_tolstring(L, -1, NULL));
    lua_pop(L, 1);
    return (int)place - 1;
}

static void push_list(lua_State *L, const char *key) {
    if (!lua_istable(L, -1) || lua_getfield(L, -1, key) != LUA_TTABLE)
        luaL_error(L, "the list '%s' is missing", key);
}

static BufferList read_buffers(lua_State *L, const Program *program, const char *key) {
    BufferList list = {0};
    push_list(L, key);
    while (lua_rawgeti(L, -1, list.count + 1) != LUA_TNIL)
        VEC_PUSH(program->arena, list, pop_buffer(L, program));
    lua_pop(L, 2);
    return list;
}

static Launch pop_launch(lua_State *L, const Program *program) {
    Launch launch = {.reads = read_buffers(L, program, "reads")};
    launch.writes = read_buffers(L, program, "writes");
    lua_getfield(L, -1, "kernel");
    const char *name = luaL_tolstring(L, -1, NULL);
    VEC_EACH(kernel, program->kernels)
        launch.kernel = str_equal((*kernel)->name, name) ? *kernel : launch.kernel;
    if (!launch.kernel)
        luaL_error(L, "there is no kernel '%s'", name);
    lua_pop(L, 3);
    return launch;
}

static void read_plan(lua_State *L, const Program *program, PlanEdit *edit) {
    edit->slots = ARENA_NEW(program->arena, int, program->buffers.count + 1);
    push_list(L, "buffers");
    for (int id = 0; id < program->buffers.count; id++, lua_pop(L, 1)) {
        if (lua_rawgeti(L, -1, id + 1) != LUA_TTABLE)
            luaL_error(L, "buffer %d is missing", id + 1);
        lua_getfield(L, -1, "slot");
        edit->slots[id] = pop_buffer(L, program);
    }
    lua_pop(L, 1);
    push_list(L, "launches");
    while (lua_rawgeti(L, -1, edit->launches.count + 1) != LUA_TNIL)
        VEC_PUSH(program->arena, edit->launches, pop_launch(L, program));
}

/* Runs protected. Its arguments are the script's function, the Lowering and the PlanEdit. */
static int call_edit(lua_State *L) {
    const Lowering *lowering = lua_touserdata(L, 2);
    push_plan(L, lowering);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, -2);
    lua_call(L, 1, 1);
    if (!lua_istable(L, -1)) /* it has changed the plan in place, or not at all */
        lua_pop(L, 1);
    read_plan(L, lowering->program, lua_touserdata(L, 3));
    return 0;
}

bool edit_plan(void *script, const UserRule *rule, const Lowering *lowering, PlanEdit *edit,
               Diag *d) {
    lua_State *L = ((Script *)script)->L;
    lua_checkstack(L, LUA_MINSTACK);
    lua_pushcfunction(L, call_edit);
    lua_rawgeti(L, LUA_REGISTRYINDEX, rule->handle);
    lua_pushlightuserdata(L, (void *)lowering);
    lua_pushlightuserdata(L, edit);
    return script_pcall(L, 3, 0, d);
}
