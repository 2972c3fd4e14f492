/* stepper.h: a cursor in the record of rewrites. The state at any place is built on demand. */
#pragma once
#include "emit/emit.h"
#include "target/stages.h"

enum { BEFORE_ALL_PASSES = -1 };

/* After `rewrites` rewrites, as `pass` shows it. */
typedef struct Place {
    int pass, rewrites;
} Place;

typedef struct Stepper {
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
    int records;           /* counts how often the record was made */
} Stepper;

void stepper_reset(Stepper *stepper);  /* back to the source, for another graph */
void stepper_forget(Stepper *stepper); /* frees the record; the cursor stays in its pass */
bool stepper_prepare(Stepper *stepper, Host *host, Graph *graph, const Target *target, Diag *d);

/* These need a prepared stepper. */
bool stepper_find_pass(const Stepper *stepper, const char *name, int *pass, Diag *d);
/* Of a foreign compiler: by name, number or a node that it computes. */
const StageKernel *stepper_find_foreign_kernel(const Stepper *stepper, const char *name, Diag *d);
int stepper_rewrites_through(const Stepper *stepper, int pass);
Place stepper_end_of(const Stepper *stepper, int pass);
void stepper_go_to_rewrite(Stepper *stepper, int number); /* 0 is the source */
void stepper_go_to_end_of(Stepper *stepper, int pass);
/* What the rewrite or pass that led here changed, as changes_print gives it. */
bool stepper_changes(const Stepper *stepper, Host *host, Text *out, Diag *d);
Lowering *stepper_state(const Stepper *stepper, Host *host, Place place,
                        Diag *d); /* after some pass of tgdb's own */
bool stepper_list(const Stepper *stepper, Host *host, Place place, Text *out, Diag *d);
void stepper_describe(const Stepper *stepper, Text *out);
void stepper_describe_rewrite(const Stepper *stepper, int number, Text *out);
