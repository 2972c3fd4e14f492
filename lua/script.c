#include "lua/binding.h"

#include "base/hash.h"
#include "base/inputs.h"
#include "format/untidy.h"
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *text;
} modules[] = {
#include "lua_modules.inc"
};

static const char page_style[] = {
#include "lua/tg/report/page.css.inc"
    0};

enum { INSTRUCTIONS_BETWEEN_POLLS = 10000, LARGE_BYTES = 1 << 24 };

Script *script_of(lua_State *L) {
    return *(Script **)lua_getextraspace(L);
}

int script_raise(lua_State *L, const Diag *d) {
    script_of(L)->raised = *d;
    return luaL_error(L, "%s", d->message);
}

/* A place in a user's script helps that user, and one in tgdb's own Lua does not. */
static const char *without_own_places(const char *message) {
    size_t name = strcspn(message, ":");
    size_t digits = message[name] ? strspn(message + name + 1, "0123456789") : 0;
    if (digits == 0 || !str_starts_with(message + name + 1 + digits, ": "))
        return message;
    for (int i = 0; i < COUNT_OF(modules); i++)
        if (strlen(modules[i].name) == name && str_starts_with(message, modules[i].name))
            return without_own_places(message + name + digits + 3);
    return message;
}

bool script_pcall(lua_State *L, int argument_count, int result_count, Diag *d) {
    if (lua_pcall(L, argument_count, result_count, 0) == LUA_OK)
        return true;
    const Diag *raised = &script_of(L)->raised;
    const char *message = lua_tostring(L, -1);
    bool is_ours = message && raised->failure && str_ends_with(message, raised->message);
    if (interrupt_check(d))
        diag_fail_as(d, is_ours ? raised->failure : FAIL_INPUT, "%s",
                     message ? without_own_places(message)
                             : "a script raised an error that is not a string");
    lua_pop(L, 1);
    return false;
}

static void poll_interrupt(lua_State *L, lua_Debug *where) {
    (void)where;
    if (interrupt_pending())
        luaL_error(L, "interrupted");
}

static int load_script(lua_State *L) {
    Diag d = {0};
    return script_load_file(L, luaL_checkstring(L, 1), &d) ? 1 : script_raise(L, &d);
}

static int note_input(lua_State *L) {
    if (lua_isstring(L, 1))
        inputs_add(lua_tostring(L, 1));
    return 0;
}

/* The code that a script loads for itself is among the command's inputs too. */
static const char noting_loaders[] =
    "local note, dofile, loadfile, search = ..., dofile, loadfile, package.searchers[2]\n"
    "function _G.dofile(path) note(path) return dofile(path) end\n"
    "function _G.loadfile(path, ...) note(path) return loadfile(path, ...) end\n"
    "package.searchers[2] = function(name)\n"
    "    note((package.searchpath(name, package.path))) return search(name)\n"
    "end";

/* By name, each dtype's kind. */
static void push_dtype_kinds(lua_State *L) {
    static const char *const kinds[] = {"bool", "int", "float", "complex"};
    lua_newtable(L);
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        lua_pushstring(L, dtype_has(dtype, PACKED) ? "packed" : kinds[dtype_kind(dtype)]);
        lua_setfield(L, -2, dtype_name(dtype));
    }
}

static int open_core(lua_State *L) {
    register_conversions(L);
    register_handles(L);
    lua_newtable(L);
    push_none(L);
    lua_setfield(L, -2, "none");
    push_dtype_kinds(L);
    lua_setfield(L, -2, "dtype_kinds");
    lua_pushstring(L, page_style);
    lua_setfield(L, -2, "page_style");
    lua_pushcfunction(L, load_script);
    lua_setfield(L, -2, "load_script");
    register_hooks(L);
    register_console(L);
    register_system(L);
    register_functions(L);
    return 1;
}

static int open_embedded(lua_State *L) {
    const char *text = lua_touserdata(L, lua_upvalueindex(1));
    if (luaL_loadbuffer(L, text, strlen(text), lua_pushfstring(L, "=%s", lua_tostring(L, 1))) !=
        LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

/* Much that is pushed is pushed outside any protected call, so only a large request may fail. */
static void *allocate(void *context, void *block, size_t old_bytes, size_t bytes) {
    (void)context;
    (void)old_bytes;
    if (bytes > 0)
        return bytes < LARGE_BYTES ? mem_resize(block, bytes) : realloc(block, bytes);
    free(block);
    return NULL;
}

Script *script_new(Host *host, Console console) {
    Script *script = mem_alloc(sizeof *script);
    lua_State *L = luaL_newstate();
    if (!L)
        mem_exhausted();
    lua_setallocf(L, allocate, NULL);
    *script = (Script){L, host, console};
    *(Script **)lua_getextraspace(L) = script;
    luaL_openlibs(L);
    luaL_loadstring(L, noting_loaders);
    lua_pushcfunction(L, note_input);
    lua_call(L, 1, 0);
    lua_sethook(L, poll_interrupt, LUA_MASKCOUNT, INSTRUCTIONS_BETWEEN_POLLS);
    luaL_requiref(L, "tg.core", open_core, false);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    for (int i = 0; i < COUNT_OF(modules); i++) {
        lua_pushlightuserdata(L, (void *)modules[i].text);
        lua_pushcclosure(L, open_embedded, 1);
        lua_setfield(L, -2, modules[i].name);
    }
    lua_settop(L, 0);
    return script;
}

void script_free(Script *script) {
    if (!script)
        return;
    script->host->hooks = (Hooks){0};
    lua_close(script->L);
    arena_release(&script->arena);
    free(script);
}

uint64_t script_history(const Script *script) {
    return script->history;
}

static void add_to_history(Script *script, const char *code) {
    script->history = hash_bytes(code, strlen(code), script->history);
}

static bool fail_to_load(lua_State *L, Diag *d) {
    diag_fail(d, "%s", lua_tostring(L, -1));
    lua_pop(L, 1);
    return false;
}

/* As lua does, passes over a first line that starts with `#`. */
static bool load_text(lua_State *L, const Text *text, const char *path, Diag *d) {
    const char *code = text_str(text),
               *name = lua_pushfstring(L, "@%s", str_equal(path, "-") ? "stdin" : path);
    code += *code == '#' ? strcspn(code, "\n") : 0;
    int status = luaL_loadbufferx(L, code, strlen(code), name, "t");
    lua_remove(L, -2);
    return status == LUA_OK || fail_to_load(L, d);
}

/* What is valid as it stands is left so, since a long string may hold anything. */
bool script_load_file(lua_State *L, const char *path, Diag *d) {
    ScopedText text = {0};
    inputs_add(path);
    bool ok = file_read(path, &text, d) && untidy_decode(&text, path, d);
    add_to_history(script_of(L), text_str(&text));
    if (ok && !load_text(L, &text, path, &(Diag){0})) {
        int blocks = untidy_count_blocks(&text, NULL);
        untidy_keep_block(&text, NULL, 1);
        untidy_straighten(&text);
        ok = blocks > 1
                 ? diag_fail(d, "%s has %d Markdown blocks; keep only the script", path, blocks)
                 : load_text(L, &text, path, d);
    }
    return ok;
}

bool script_run_file(Script *script, const char *path, const char *const *args, int count,
                     Diag *d) {
    lua_State *L = script->L;
    if (!script_load_file(L, path, d))
        return false;
    lua_createtable(L, count, 1);
    for (int i = 0; i <= count; i++) {
        lua_pushstring(L, i ? args[i - 1] : path);
        lua_rawseti(L, -2, i);
    }
    lua_setglobal(L, "arg");
    if (!lua_checkstack(L, count))
        count = 0;
    for (int i = 0; i < count; i++)
        lua_pushstring(L, args[i]);
    return script_pcall(L, count, 0, d);
}

static bool push_module(lua_State *L, const char *name, Diag *d) {
    lua_getglobal(L, "require");
    lua_pushstring(L, name);
    return script_pcall(L, 1, 1, d);
}

bool script_run_line(Script *script, const char *code, Diag *d) {
    lua_State *L = script->L;
    int top = lua_gettop(L);
    if (!push_module(L, "tg", d))
        return false;
    lua_setglobal(L, "tg");
    add_to_history(script, code);
    const char *expression = lua_pushfstring(L, "return %s", code);
    lua_getglobal(L, "print");
    bool ok = true;
    if (luaL_loadbufferx(L, expression, strlen(expression), "=lua", "t") != LUA_OK) {
        lua_pop(L, 1);
        ok = luaL_loadbufferx(L, code, strlen(code), "=lua", "t") == LUA_OK || fail_to_load(L, d);
    }
    ok = ok && script_pcall(L, 0, LUA_MULTRET, d);
    int result_count = lua_gettop(L) - (top + 2);
    ok = ok && (result_count == 0 || script_pcall(L, result_count, 0, d));
    lua_settop(L, top);
    return ok;
}

static void push_optional_graph(lua_State *L, Graph *graph) {
    if (graph)
        push_graph(L, graph);
    else
        lua_pushnil(L);
}

json_t *script_call(Script *script, const char *module, Graph *graph, const json_t *options,
                    Diag *d) {
    return script_call_with(script, module, graph, options, NULL, d);
}

json_t *script_call_with(Script *script, const char *module, Graph *graph, const json_t *options,
                         Graph *other, Diag *d) {
    lua_State *L = script->L;
    if (!push_module(L, module, d))
        return NULL;
    push_optional_graph(L, graph);
    push_json(L, options);
    push_optional_graph(L, other);
    if (!script_pcall(L, 3, 1, d))
        return NULL;
    json_t *result = to_json(L, -1);
    lua_pop(L, 1);
    return result;
}
