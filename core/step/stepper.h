/* stepper.h: a cursor in the record of a compile. */
#pragma once
#include "target/stages.h"

typedef struct Stepper {
    Stages stages;         /* without passes until it is needed */
    Place place, previous; /* `changes` shows the way from one to the other */
    int hook_changes;
    int records; /* counts how often the record was made */
} Stepper;

void stepper_reset(Stepper *stepper); /* frees the record, and goes back to the source */
/* Makes the record, unless it is up to date. The cursor stays in its pass, if there is still one.
 */
bool stepper_prepare(Stepper *stepper, Host *host, Graph *graph, const Target *target, Diag *d);

/* These need a prepared stepper. */
void stepper_go_to_rewrite(Stepper *stepper, int number); /* 0 is the source */
void stepper_go_to_end_of(Stepper *stepper, int pass);
/* The lines that the rewrite or pass that led here changed, marked - and +. */
bool stepper_changes(const Stepper *stepper, Text *out, Diag *d);
void stepper_describe(const Stepper *stepper, Text *out);
void stepper_describe_rewrite(const Stepper *stepper, int number, Text *out);
