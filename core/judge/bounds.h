/* bounds.h: is a recording within the reference's bounds?
 *
 * The reference walks the source graph. Wherever the target showed a value, that is checked, and
 * the reference then goes on from the target's own numbers. So each kernel is judged on the inputs
 * that it really got, and bounds stay as tight in a deep graph as in a shallow one. */
#pragma once
#include "judge/compare.h"
#include "judge/heat.h"
#include "target/target.h"

typedef enum {
    AT_ITS_LINE,
    AS_OUTPUT,
    AS_FINAL_CONTENTS,
    AS_ALIAS,
    AS_STRAY_WRITE,
    AS_GRADIENT
} Moment;

typedef struct Finding {
    const Value *value; /* the first that is wrong; NULL when all is well */
    Moment moment;
    Comparison comparison;
    char mismatch[256]; /* unless empty, what differs in place of elements: the dtype or shape */
    const Node *writer; /* of a stray write, if it is known */
} Finding;

/* `value` is the input storage for final contents. */
bool finding_compare(Finding *finding, const Value *value, Moment moment, const Tensor *got,
                     const Tensor *expected, const Tensor *bounds,
                     Diag *d); /* true when it is wrong, and false on a failure */
const Tensor *recording_tensor(const Recording *run, const Value *value,
                               Moment moment);    /* or NULL */
const Node *finding_node(const Finding *finding); /* for what is read at the end, the last write */

/* How large an error the bounds would have let through. */
typedef struct Leniency {
    double share;       /* as in Comparison, where it is largest */
    const Value *value; /* there */
    int64_t open;
} Leniency;

/* Each value that a run shows, against its bounds. */
typedef struct Profile {
    Arena arena;
    VEC(Finding) measures;
    const Value *mapped; /* the first with wrong elements, or NULL */
    Heat heat;           /* of its errors, in units of their bounds */
} Profile;

/* A value that is far off, and passes only because its bounds are as wide. */
typedef struct FarValue {
    const Value *value;
    Moment moment;
    int64_t gross; /* how many of its elements are grossly off, if that is why */
    double misfit; /* as in Counts, if it is because many are somewhat off */
} FarValue;

typedef struct Judgement {
    /* Set by the caller. */
    bool may_skip_half_rounding;
    const bool *is_trusted; /* by value id: adopted without a check; may be NULL */
    bool *is_suspect;       /* by value id, to be marked; may be NULL */
    bool *is_doubted; /* by value id; unless NULL, a wrong guess is only marked, and not adopted */
    Profile *profile; /* unless NULL, is filled, and a wrong element does not end the walk */
    double *misfits;  /* by value id, to be added to, as in Counts; may be NULL */
    bool omits_pattern; /* of a large value, which would have to come to the host */
    bool goes_on;       /* from a wrong value, which is then no finding */

    Finding finding;
    /* The first choice of a control op at which the target may have left the graph's path. If it
     * surely has, the walk ends there. */
    const Node *tipped_choice;
    bool has_left_path;
    Leniency leniency;
    Finding furthest;         /* of the results, the one with the largest error */
    bool is_inexact;          /* some value differs from the reference's */
    bool has_nonfinite;       /* among the outputs */
    VEC(FarValue) far_values; /* in the recording's arena */
} Judgement;

/* How the reference follows a recording, which may be NULL: with its draws and its arithmetic. */
RefOptions options_to_judge(Host *host, const Recording *run);
bool check_bounds(Host *host, Recording *run, Judgement *judgement, Diag *d);
