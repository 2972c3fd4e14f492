/* stepper.h: a cursor in the record of rewrites. The state at any place is built on demand. */
#pragma once
#include "emit/emit.h"
#include "target/stages.h"

enum { BEFORE_ALL_PASSES = -1 };

/* After `rewrites` rewrites, as `pass` shows it. */
typedef struct Place {
    int pass, rewrites;
} Place;

typedef enum {
    BREAK_PASS,
    BREAK_RULE,
    BREAK_OP,
    BREAK_NODE,
    BREAK_KERNEL,
    BREAK_KIND_COUNT
} BreakKind;

extern const char *const break_kind_names[BREAK_KIND_COUNT];

typedef struct Breakpoint {
    int number;
    BreakKind kind;
    char name[128];
} Breakpoint;

typedef struct Stepper {
    Arena arena;
    /* The whole record: of tgdb's own passes, or of a foreign compiler. NULL until it is needed. */
    Lowering *whole;
    Stages *foreign;
    Target target;
    Graph *source; /* borrowed */
    const char *const *passes;
    const Rewrite *log;
    int pass_count, rewrite_count;
    int hook_changes;
    Place place, previous; /* `changes` shows the way from one to the other */
    VEC(Breakpoint) breakpoints;
    int last_breakpoint;
} Stepper;

void stepper_reset(Stepper *stepper);  /* back to the source, for another graph */
void stepper_forget(Stepper *stepper); /* the rules have changed; the cursor stays in its pass */
void stepper_free(Stepper *stepper);
bool stepper_prepare(Stepper *stepper, Host *host, Graph *graph, const Target *target, Diag *d);

/* These need a prepared stepper. */
bool stepper_find_pass(const Stepper *stepper, const char *name, int *pass, Diag *d);
/* Of a foreign compiler: by name, number or a node that it computes. */
const StageKernel *stepper_find_foreign_kernel(const Stepper *stepper, const char *name, Diag *d);
int stepper_rewrites_through(const Stepper *stepper, int pass);
Place stepper_end_of(const Stepper *stepper, int pass);
void stepper_go_to_rewrite(Stepper *stepper, int number); /* 0 is the source */
void stepper_go_to_end_of(Stepper *stepper, int pass);
const Breakpoint *stepper_breakpoint_at(const Stepper *stepper, int number); /* NULL when none */
Lowering *stepper_state(const Stepper *stepper, Host *host, Place place,
                        Diag *d); /* after some pass of tgdb's own */
bool stepper_list(const Stepper *stepper, Host *host, Place place, Text *out, Diag *d);
void stepper_describe(const Stepper *stepper, Text *out);
void stepper_describe_rewrite(const Stepper *stepper, int number, Text *out);
