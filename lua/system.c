/* system.c: programs, files, time and limits, for the parts of `tg` that are written in Lua. */
#include "lua/binding.h"

#include "base/inputs.h"
#include "io/export.h"
#include <dirent.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static int tg_test_with(lua_State *L) {
    Graph *graph = check_graph(L, 1);
    const char *command = luaL_checkstring(L, 2),
               *suffix = export_graph_suffix(luaL_optstring(L, 3, ""));
    Arena arena = {0};
    Text output = {0};
    Diag d = {0};
    int status = 0;
    const char *folder = file_make_scratch(&arena, &d);
    if (folder) {
        char *path = arena_printf(&arena, "%s/candidate%s", folder, suffix ? suffix : ".tg");
        char *argv[] = {"sh", "-c", arena_printf(&arena, "%s \"$1\"", command), "sh", path, NULL};
        if (export_save(host_of(L), graph, path, NULL, &d))
            program_run(argv, host_of(L)->timeout, &output, &status, &d);
        file_remove_tree(folder);
    }
    arena_release(&arena);
    lua_pushinteger(L, status);
    lua_pushlstring(L, text_str(&output), output.length);
    text_free(&output);
    return d.failure ? script_raise(L, &d) : 2;
}

/* core.shell(script, arguments...) gives the status of sh, and what it printed. */
static int tg_shell(lua_State *L) {
    int count = lua_gettop(L), status = 0;
    char **argv = ARENA_NEW(push_arena(L), char *, count + 3);
    argv[0] = "sh";
    argv[1] = "-c";
    for (int i = 1; i <= count; i++)
        argv[i + 1] = (char *)luaL_checkstring(L, i);
    Text output = {0};
    Diag d = {0};
    program_run(argv, 0, &output, &status, &d);
    lua_pushinteger(L, status);
    lua_pushlstring(L, text_str(&output), output.length);
    text_free(&output);
    return d.failure ? script_raise(L, &d) : 2;
}

static int tg_write_file(lua_State *L) {
    size_t length;
    const char *path = luaL_checkstring(L, 1), *text = luaL_checklstring(L, 2, &length);
    Diag d = {0};
    return file_write(path, text, length, &d) ? 0 : script_raise(L, &d);
}

/* Gives nil for what is not JSON. */
static int tg_parse_json(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    return return_json(L, json_loadb(text, length, 0, NULL));
}

static int tg_clock(lua_State *L) {
    lua_pushnumber(L, clock_seconds());
    return 1;
}

static int tg_limits(lua_State *L) {
    const Host *host = host_of(L);
    return return_json(L,
                       json_pack("{s:o, s:f, s:b}", "jobs",
                                 host->threads ? json_integer(host->threads) : json_null(),
                                 "timeout", host->timeout, "is_in_process", host->is_in_process));
}

/* core.if_available(function, arguments...) calls a function of this module. Where a target cannot
 * do that here, it gives nil and the reason in place of the error. */
static int tg_if_available(lua_State *L) {
    Diag *raised = &script_of(L)->raised;
    diag_clear(raised);
    if (lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0) == LUA_OK)
        return lua_gettop(L);
    if (raised->failure != FAIL_UNAVAILABLE)
        return lua_error(L);
    lua_pushnil(L);
    lua_pushstring(L, raised->message);
    return 2;
}

/* Gives the names in a folder as the keys of a table, which is empty if there is no such folder. */
static int tg_list_folder(lua_State *L) {
    DIR *listing = opendir(luaL_checkstring(L, 1));
    lua_newtable(L);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        lua_pushboolean(L, true);
        lua_setfield(L, -2, entry->d_name);
    }
    if (listing)
        closedir(listing);
    return 1;
}

static int tg_make_folders(lua_State *L) {
    Diag d = {0};
    return file_make_folders(luaL_checkstring(L, 1), &d) ? 0 : script_raise(L, &d);
}

static int tg_check_output(lua_State *L) {
    Diag d = {0};
    return inputs_check_output(luaL_checkstring(L, 1), &d) ? 0 : script_raise(L, &d);
}

/* Gives nil if there is nothing at that path. */
static int tg_real_path(lua_State *L) {
    char resolved[PATH_MAX];
    lua_pushstring(L, realpath(luaL_checkstring(L, 1), resolved));
    return 1;
}

static int tg_user_name(lua_State *L) {
    const struct passwd *user = getpwuid(getuid());
    lua_pushstring(L, user ? user->pw_name : NULL);
    return 1;
}

static int remove_scratch(lua_State *L) {
    file_remove_tree(option_string(L, 1, "path"));
    return 0;
}

/* Gives a table with the `path` of a new folder, which goes when the table is closed. */
static int tg_scratch(lua_State *L) {
    Diag d = {0};
    const char *folder = file_make_scratch(push_arena(L), &d);
    if (!folder)
        return script_raise(L, &d);
    lua_newtable(L);
    lua_pushstring(L, folder);
    lua_setfield(L, -2, "path");
    lua_newtable(L);
    lua_pushcfunction(L, remove_scratch);
    lua_setfield(L, -2, "__close");
    lua_setmetatable(L, -2);
    return 1;
}

void register_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"test_with", tg_test_with},       {"shell", tg_shell},
        {"write_file", tg_write_file},     {"clock", tg_clock},
        {"parse_json", tg_parse_json},     {"if_available", tg_if_available},
        {"list_folder", tg_list_folder},   {"make_folders", tg_make_folders},
        {"check_output", tg_check_output}, {"real_path", tg_real_path},
        {"user_name", tg_user_name},       {"limits", tg_limits},
        {"scratch", tg_scratch},           {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
