/* breakpoints.h: the rewrites, and the places in a program, at which `continue` stops. */
#pragma once
#include "step/watch.h"
#include <jansson.h>

typedef enum {
    BREAK_PASS,
    BREAK_RULE,
    BREAK_OP,
    BREAK_NODE,
    BREAK_KERNEL,
    BREAK_CALL,
    BREAK_NAN,
    BREAK_LINE,
    WATCH
} BreakKind;

extern const char *const break_kind_names[WATCH + 1];

typedef struct Breakpoint {
    int number;
    BreakKind kind;
    const char *name, *condition; /* in Lua, or NULL */
    bool is_disabled;
    Changes changes; /* of a watched value, in the record with that number */
    int record;
} Breakpoint;

typedef struct Breakpoints {
    Arena arena;
    Breakpoint *items;
    int count, capacity, last_number;
} Breakpoints;

typedef struct Invocation Invocation;

/* The first that stops at that rewrite, or NULL; also after a failure. */
const Breakpoint *breakpoint_at(Invocation *call, int rewrite);
/* Takes `place`, whose fields the condition sees. Without one, only its syntax is checked. */
bool breakpoint_holds(Invocation *call, const char *condition, json_t *place);
const Finding *breakpoint_change(const Breakpoint *breakpoint, int rewrite); /* NULL for none */
bool breakpoint_switch(Invocation *call, const char *number, bool is_enabled);
void breakpoint_describe(Text *out, const Breakpoint *breakpoint);
void breakpoints_free(Breakpoints *all);
