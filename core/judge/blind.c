#include "judge/blind.h"

/* The reference computes the value again from the values around it that the run has shown, with
 * each step moved by a few typical errors. A single element may need many tries to tip. */
enum { TRIES = 3, TRIES_FOR_FEW = 20, FEW_ELEMENTS = 16 };

typedef struct Trial {
    const FarValue *far;
    RefOptions options;
} Trial;

/* A walk that holds the value as it is at its moment, or NULL. */
static Ref *walk_to(const Trial *trial, Diag *d) {
    const FarValue *far = trial->far;
    Ref *ref = ref_begin(far->value->graph, &trial->options);
    const Node *node;
    while (ref_step(ref, &node, d) && (far->moment != AT_ITS_LINE || node != far->value->node))
        continue;
    if (d->failure)
        ref_end(ref);
    return d->failure ? NULL : ref;
}

/* A move that puts an index out of range has moved something far. */
static bool moves_as_far(Trial *trial, const Tensor *centre, int attempt) {
    trial->options.perturbation_seed = (uint64_t)attempt + 1;
    trial->options.perturbation = attempt >= TRIES ? 16 : trial->far->gross ? 4 : 2;
    Diag own = {0};
    int refusals = mem_requests_over_limit();
    Ref *ref = walk_to(trial, &own);
    Measure m = {0};
    if (!ref)
        return own.failure == FAIL_INPUT && mem_requests_over_limit() == refusals;
    ref_measure(ref, trial->far->value, centre, &m, &own);
    ref_end(ref);
    return 4 * m.counts.blind >= (double)trial->far->gross &&
           4 * m.counts.reach >= trial->far->misfit;
}

static Trial trial_for(Host *host, const Recording *run, const FarValue *far, Arena *arena) {
    bool *wanted = ARENA_NEW(arena, bool, run->value_count);
    const Tensor **given = ARENA_NEW(arena, const Tensor *, run->value_count);
    for (int id = 0; id < run->value_count; id++) {
        const Tensor *shown = run->values[id].tensor;
        bool is_itself = far->moment == AT_ITS_LINE && id == far->value->id;
        given[id] = shown && !is_itself && tensor_has_type_of(shown, run->graph->values.items[id])
                        ? shown
                        : NULL;
    }
    wanted[far->value->id] = true;
    Trial trial = {far, options_to_judge(host, run)};
    trial.options.wanted = wanted;
    trial.options.given = given;
    trial.options.skips_outputs = far->moment == AT_ITS_LINE;
    return trial;
}

static void examine(Host *host, const Recording *run, const FarValue *far, Finding *finding,
                    Diag *d) {
    ScopedArena arena = {0};
    Trial trial = trial_for(host, run, far, &arena);
    Ref *ref = walk_to(&trial, d);
    ScopedTensor *centre = ref ? ref_read(ref, far->value, d) : NULL;
    if (ref)
        ref_end(ref);
    int tries = far->gross <= FEW_ELEMENTS && far->misfit == 0 ? TRIES_FOR_FEW : TRIES;
    for (int attempt = 0; centre && attempt < tries; attempt++)
        if (moves_as_far(&trial, centre, attempt) || !interrupt_check(d))
            return;
    if (centre)
        finding_compare(finding, far->value, far->moment,
                        recording_tensor(run, far->value, far->moment), centre, NULL, d);
}

bool find_unexplained(Host *host, const Recording *run, const Judgement *judgement,
                      Finding *finding, Diag *d) {
    *finding = (Finding){0};
    VEC_EACH(far, judgement->far_values)
        if (!finding->value && !d->failure && recording_tensor(run, far->value, far->moment))
            examine(host, run, far, finding, d);
    return !d->failure;
}
