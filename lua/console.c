/* console.c: the functions of `tg` that reach the prompt. */
#include "lua/binding.h"

static const Console *console_of(lua_State *L) {
    return &script_of(L)->console;
}

static int tg_execute(lua_State *L) {
    const Console *console = console_of(L);
    Diag d = {0};
    return console->execute(luaL_checkstring(L, 1), console->context, &d) ? 0 : script_raise(L, &d);
}

static int tg_ask(lua_State *L) {
    const Console *console = console_of(L);
    Diag d = {0};
    json_t *answer = console->ask(luaL_checkstring(L, 1), console->context, &d);
    return answer ? return_json(L, answer) : script_raise(L, &d);
}

static int tg_current(lua_State *L) {
    Graph *graph = console_of(L)->current_graph(console_of(L)->context);
    if (graph)
        push_graph(L, graph);
    return graph != NULL;
}

static int tg_select(lua_State *L) {
    console_of(L)->select_graph(check_graph(L, 1), console_of(L)->context);
    return 0;
}

static int tg_define_command(lua_State *L) {
    const char *const texts[] = {luaL_checkstring(L, 1), luaL_checkstring(L, 2),
                                 luaL_checkstring(L, 3), lua_tostring(L, 4)};
    Diag d = {0};
    return console_of(L)->define_command(texts, &d) ? 0 : script_raise(L, &d);
}

void register_console(lua_State *L) {
    static const luaL_Reg functions[] = {{"execute", tg_execute},
                                         {"ask", tg_ask},
                                         {"current", tg_current},
                                         {"select", tg_select},
                                         {"define_command", tg_define_command},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
