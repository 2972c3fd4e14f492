/* display.h: results as text for people. */
#pragma once
#include "base/json.h"
#include "step/bisect.h"
#include "step/inspect.h"

typedef enum { AS_DECIMAL, AS_HEX, AS_BITS, AS_HEX_BITS } Digits;

typedef struct Notation {
    Digits digits;
    bool is_whole; /* even if it is long */
} Notation;

void display_tensor(Text *out, const char *name, const Tensor *tensor, bool is_scalar,
                    Notation notation);
void display_outcome(Text *out, const Graph *graph, const Outcome *outcome);
void display_diff(Text *out, const Diff *diff);
/* Each case, and then what was not checked. */
void display_ruling(Text *out, const Ruling *ruling);
void display_site(Text *out, const Site *site);
void display_unchecked(Text *out, const Ruling *ruling);
void display_culprits(Text *out, const Bisection *b);
void display_add_wording(json_t *result, const Diff *diff, const Bisection *b); /* see Console */
void display_change(Text *out, const Finding *change); /* of a watched value */
void display_verdict(Text *out, Verdict verdict);      /* with its colon */
