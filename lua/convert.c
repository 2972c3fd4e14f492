/* convert.c: arguments and JSON to Lua values, and back. */
#include "lua/binding.h"

#include "ir/region.h"
#include "step/json.h"
#include <stdlib.h>
#include <string.h>

static const char none_key[] = "tg.none", complex_type[] = "tg.complex";

enum { DEEPEST_LIST = 16 };

static int none_to_string(lua_State *L) {
    lua_pushstring(L, "none");
    return 1;
}

void register_conversions(lua_State *L) {
    lua_newuserdatauv(L, 0, 0);
    lua_newtable(L);
    lua_pushcfunction(L, none_to_string);
    lua_setfield(L, -2, "__tostring");
    lua_setmetatable(L, -2);
    lua_setfield(L, LUA_REGISTRYINDEX, none_key);
    luaL_newmetatable(L, complex_type);
    lua_pop(L, 1);
}

void push_none(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, none_key);
}

bool is_none(lua_State *L, int index) {
    index = lua_absindex(L, index);
    push_none(L);
    bool is_same = lua_rawequal(L, index, -1);
    lua_pop(L, 1);
    return is_same;
}

void push_arg(lua_State *L, Arg arg) {
    luaL_checkstack(L, 4, "lists nest too deep");
    switch (arg.kind) {
    case ARG_NONE:
        push_none(L);
        break;
    case ARG_VALUE:
        push_value(L, arg.value);
        break;
    case ARG_BOOL:
        lua_pushboolean(L, arg.flag);
        break;
    case ARG_INT:
        lua_pushinteger(L, arg.size.value);
        break;
    case ARG_FLOAT:
        lua_pushnumber(L, arg.re);
        break;
    case ARG_COMPLEX:
        push_arg(L, arg_list((const Arg[]){arg_float(arg.re), arg_float(arg.im)}, 2));
        luaL_setmetatable(L, complex_type);
        break;
    case ARG_REGION:
        lua_pushstring(L, arg.region->name);
        break;
    case ARG_LIST:
        lua_createtable(L, arg.count, 0);
        for (int i = 0; i < arg.count; i++) {
            push_arg(L, arg.items[i]);
            lua_rawseti(L, -2, i + 1);
        }
        break;
    default:
        lua_pushstring(L, arg.kind == ARG_STRING  ? arg.string
                          : arg.kind == ARG_DTYPE ? dtype_name(arg.dtype)
                                                  : memory_format_names[arg.format]);
    }
}

static bool is_complex(lua_State *L, int index) {
    if (!lua_getmetatable(L, index))
        return false;
    luaL_getmetatable(L, complex_type);
    bool is_same = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return is_same;
}

static Arg to_arg_within(lua_State *L, int index, Arena *arena, int depth);

static Arg list_to_arg(lua_State *L, int index, Arena *arena, int depth) {
    int count = (int)lua_rawlen(L, index);
    luaL_checkstack(L, 4, NULL);
    if (depth == DEEPEST_LIST)
        luaL_error(L, "lists nest too deep");
    Arg *items = ARENA_NEW(arena, Arg, count);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, index, i + 1);
        items[i] = to_arg_within(L, lua_gettop(L), arena, depth + 1);
        lua_pop(L, 1);
    }
    if (count == 2 && is_complex(L, index) && arg_is_number(items[0]) && arg_is_number(items[1]))
        return arg_of_number(number_complex(arg_number(items[0]).re, arg_number(items[1]).re));
    return arg_list(items, count);
}

static Arg to_arg_within(lua_State *L, int index, Arena *arena, int depth) {
    Arg word;
    switch (lua_type(L, index)) {
    case LUA_TBOOLEAN:
        return arg_bool(lua_toboolean(L, index));
    case LUA_TNUMBER:
        return lua_isinteger(L, index) ? arg_int(lua_tointeger(L, index))
                                       : arg_float(lua_tonumber(L, index));
    case LUA_TSTRING:
        if (arg_from_word(lua_tostring(L, index), &word) &&
            (word.kind == ARG_DTYPE || word.kind == ARG_FORMAT))
            return word;
        return arg_string(arena_strdup(arena, lua_tostring(L, index)));
    case LUA_TTABLE:
        return list_to_arg(L, index, arena, depth);
    default:
        if (!lua_isnil(L, index) && !is_none(L, index) && !test_value(L, index))
            luaL_error(L, "a %s cannot be an argument of an op", luaL_typename(L, index));
        return arg_value(test_value(L, index));
    }
}

Arg to_arg(lua_State *L, int index, Arena *arena) {
    return to_arg_within(L, lua_absindex(L, index), arena, 0);
}

static void push_json_string(lua_State *L, const char *string) {
    if (str_equal(string, "nan") || str_equal(string, "inf") || str_equal(string, "-inf"))
        lua_pushnumber(L, strtod(string, NULL));
    else
        lua_pushstring(L, string);
}

static void push_json_table(lua_State *L, json_t *json) {
    const char *key;
    size_t place;
    json_t *item;
    lua_createtable(L, (int)json_array_size(json), 0);
    json_array_foreach(json, place, item) {
        push_json(L, item);
        lua_rawseti(L, -2, (lua_Integer)place + 1);
    }
    json_object_foreach(json, key, item) {
        push_json(L, item);
        lua_setfield(L, -2, key);
    }
}

void push_json(lua_State *L, const json_t *json) {
    if (json_is_array(json) || json_is_object(json))
        push_json_table(L, (json_t *)json);
    else if (json_is_string(json))
        push_json_string(L, json_string_value(json));
    else if (json_is_integer(json))
        lua_pushinteger(L, json_integer_value(json));
    else if (json_is_real(json))
        lua_pushnumber(L, json_real_value(json));
    else if (json_is_boolean(json))
        lua_pushboolean(L, json_is_true(json));
    else
        lua_pushnil(L);
}

int return_json(lua_State *L, json_t *json) {
    push_json(L, json);
    json_decref(json);
    return 1;
}

/* Of the value on top of the stack. A table with no string key is a list. */
static json_t *field_to_json(lua_State *L) {
    if (lua_isboolean(L, -1))
        return json_boolean(lua_toboolean(L, -1));
    if (lua_type(L, -1) == LUA_TNUMBER)
        return lua_isinteger(L, -1) ? json_integer(lua_tointeger(L, -1))
                                    : json_real(lua_tonumber(L, -1));
    if (!lua_istable(L, -1))
        return json_text(lua_tostring(L, -1));
    lua_pushnil(L);
    if (lua_next(L, -2)) {
        bool is_record = lua_type(L, -2) == LUA_TSTRING;
        lua_pop(L, 2);
        if (is_record)
            return to_json(L, -1);
    }
    json_t *list = json_array();
    for (int i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 1))
        json_array_append_new(list, field_to_json(L));
    lua_pop(L, 1);
    return list;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Lua's own order changes from run to run. Takes the reference. */
static json_t *with_sorted_keys(json_t *object) {
    const char *key, **keys = mem_alloc(json_object_size(object) * sizeof *keys);
    size_t count = 0;
    json_t *value, *sorted = json_object();
    json_object_foreach(object, key, value)
        keys[count++] = key;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++)
        json_object_set(sorted, keys[i], json_object_get(object, keys[i]));
    free(keys);
    json_decref(object);
    return sorted;
}

json_t *to_json(lua_State *L, int index) {
    json_t *json = json_object();
    index = lua_absindex(L, index);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        json_object_set_new(json, lua_tostring(L, -2), field_to_json(L));
    return with_sorted_keys(json);
}

/* The string stays alive in its table. */
const char *option_string(lua_State *L, int table, const char *key) {
    if (lua_isnoneornil(L, table))
        return NULL;
    luaL_checktype(L, table, LUA_TTABLE);
    int type = lua_getfield(L, table, key);
    if (type != LUA_TNIL && type != LUA_TSTRING)
        luaL_error(L, "'%s' must be a string, not a %s", key, lua_typename(L, type));
    const char *string = lua_tostring(L, -1);
    lua_pop(L, 1);
    return string;
}

bool option_flag(lua_State *L, int table, const char *key) {
    if (!lua_istable(L, table))
        return false;
    lua_getfield(L, table, key);
    bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}
