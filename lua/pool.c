/* pool.c: copies of this process that each answer texts with a Lua function. pool.lua wraps it. */
#include "lua/binding.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 50, MOST_MEMBERS = 1024 };
static const double grace_seconds = 1;
static const char pool_type[] = "tg.pool";

typedef struct Member {
    Child child;
    bool is_busy;
    Stopwatch watch;
    double timeout;
} Member;

/* Its function is its user value. */
typedef struct Pool {
    int size;
    bool is_expendable;
    pid_t maker; /* forks have a copy, which is not theirs to close */
    Member members[];
} Pool;

/* Runs in the copy, below pool_send, so the pool is the first on the stack. */
static void serve(Wire *parent, void *context) {
    lua_State *L = context;
    Host *host = host_of(L);
    child_act_as_main();
    host_disown_workers(host);
    host->is_expendable = ((const Pool *)lua_touserdata(L, 1))->is_expendable;
    for (int top = lua_gettop(L); !interrupt_pending(); lua_settop(L, top)) {
        Arena arena = {0};
        Diag d = {0};
        lua_getiuservalue(L, 1, 1);
        lua_pushstring(L, wire_get_string(parent, &arena));
        arena_release(&arena);
        if (parent->broken)
            break;
        wire_put_string(parent, script_pcall(L, 1, 1, &d) ? lua_tostring(L, -1) : NULL);
        fflush(stdout);
        wire_flush(parent);
    }
    host_close(host);
}

/* It is asked first, so that it can end the programs that it started. */
static void dismiss(Member *member) {
    if (member->child.pid > 0) {
        kill(member->child.pid, SIGINT);
        child_hang_up(&member->child, grace_seconds);
    }
    member->is_busy = false;
}

static int pool_close(lua_State *L) {
    Pool *pool = luaL_checkudata(L, 1, pool_type);
    for (int i = 0; pool->maker == getpid() && i < pool->size; i++)
        dismiss(&pool->members[i]);
    return 0;
}

/* pool:send(text, seconds) gives the number of the member that took it, or nothing if all are busy.
 */
static int pool_send(lua_State *L) {
    Pool *pool = luaL_checkudata(L, 1, pool_type);
    const char *text = luaL_checkstring(L, 2);
    double seconds = luaL_checknumber(L, 3);
    Member *member = pool->members;
    while (member < pool->members + pool->size && member->is_busy)
        member++;
    if (member == pool->members + pool->size)
        return 0;
    Diag d = {0};
    if (member->child.pid == 0 && !child_start(&member->child, serve, L, &d))
        return script_raise(L, &d);
    wire_put_string(&member->child.wire, text);
    wire_flush(&member->child.wire);
    member->is_busy = true;
    member->watch = stopwatch_start();
    member->timeout = seconds;
    lua_pushinteger(L, member - pool->members + 1);
    return 1;
}

static Member *await_any(Pool *pool) {
    struct pollfd watched[MOST_MEMBERS];
    while (!interrupt_pending()) {
        for (int i = 0; i < pool->size; i++)
            watched[i] = (struct pollfd){
                pool->members[i].is_busy ? pool->members[i].child.wire.fd : -1, POLLIN};
        poll(watched, (nfds_t)pool->size, POLL_MILLISECONDS);
        for (int i = 0; i < pool->size; i++) {
            Member *member = &pool->members[i];
            if (member->is_busy &&
                (watched[i].revents || !child_is_alive(&member->child) ||
                 stopwatch_read(&member->watch, member->child.pid) > member->timeout))
                return member;
        }
    }
    return NULL;
}

/* Gives whether it has died through no fault of its work. */
static bool bury(Member *member, bool has_hung_up) {
    if (!has_hung_up) {
        dismiss(member);
        return false;
    }
    ChildEnd end = child_stop(&member->child, CHILD_DIED);
    return end.was_killed || *end.activity.mishap;
}

/* pool:receive() gives a busy member's number and its answer. Without an answer, a third result
 * says whether the function raised an error; else the member died or ran out of time, and a fourth
 * says whether that was a mishap. */
static int pool_receive(lua_State *L) {
    Pool *pool = luaL_checkudata(L, 1, pool_type);
    Member *member = await_any(pool);
    if (!member)
        return luaL_error(L, "interrupted");
    Wire *wire = &member->child.wire;
    Arena *arena = push_arena(L);
    bool is_silent = poll(&(struct pollfd){wire->fd, POLLIN}, 1, 0) <= 0;
    wire->broken |= is_silent;
    lua_pushinteger(L, member - pool->members + 1);
    lua_pushstring(L, wire_get_string(wire, arena));
    lua_pushboolean(L, !wire->broken);
    arena_release(arena);
    member->is_busy = false;
    lua_pushboolean(L, wire->broken && bury(member, !is_silent || !child_is_alive(&member->child)));
    return 4;
}

int new_pool(lua_State *L) {
    lua_Integer wanted = luaL_checkinteger(L, 1);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    int size = wanted < 1 ? 1 : wanted > MOST_MEMBERS ? MOST_MEMBERS : (int)wanted;
    bool is_expendable = lua_toboolean(L, 3);
    Pool *pool = lua_newuserdatauv(L, sizeof *pool + (size_t)size * sizeof(Member), 1);
    *pool = (Pool){size, is_expendable, getpid()};
    for (int i = 0; i < size; i++)
        pool->members[i] = (Member){0};
    lua_pushvalue(L, 2);
    lua_setiuservalue(L, -2, 1);
    if (luaL_newmetatable(L, pool_type)) {
        static const luaL_Reg methods[] = {
            {"send", pool_send}, {"receive", pool_receive}, {"close", pool_close}, {NULL, NULL}};
        luaL_newlib(L, methods);
        lua_setfield(L, -2, "__index");
        lua_pushcfunction(L, pool_close);
        lua_setfield(L, -2, "__gc");
    }
    lua_setmetatable(L, -2);
    return 1;
}
