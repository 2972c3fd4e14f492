#include "judge/blind.h"

/* The reference computes the value again from the values around it that the run has shown, with
 * each step moved by a few typical errors. A single element may need many tries to tip. */
enum { TRIES = 3, TRIES_FOR_FEW = 20, FEW_ELEMENTS = 16 };

typedef struct Trial {
    const Gross *gross;
    RefOptions options;
} Trial;

/* A walk that holds the value as it is at its moment, or NULL. */
static Ref *walk_to(const Trial *trial, Diag *d) {
    const Gross *gross = trial->gross;
    Ref *ref = ref_begin(gross->value->graph, &trial->options);
    const Node *node;
    while (ref_step(ref, &node, d) && (gross->moment != AT_ITS_LINE || node != gross->value->node))
        continue;
    if (d->failure)
        ref_end(ref);
    return d->failure ? NULL : ref;
}

/* A move that puts an index out of range has moved something far. */
static bool moves_as_far(Trial *trial, const Tensor *centre, int attempt) {
    trial->options.perturbation_seed = (uint64_t)attempt + 1;
    trial->options.perturbation = attempt < TRIES ? 4 : 16;
    Diag own = {0};
    Ref *ref = walk_to(trial, &own);
    Measure m = {0};
    if (!ref)
        return own.failure == FAIL_INPUT;
    ref_measure(ref, trial->gross->value, centre, &m, &own);
    ref_end(ref);
    return 4 * m.counts.blind >= (double)trial->gross->count;
}

static const Tensor *tensor_of(const Recording *run, const Gross *gross) {
    for (int i = 0; gross->moment == AS_OUTPUT && i < run->output_count; i++)
        if (run->graph->outputs.items[i] == gross->value)
            return run->outputs[i];
    int id = gross->value->id;
    return gross->moment == AT_ITS_LINE ? run->values[id].tensor : run->finals[id];
}

static Trial trial_for(Host *host, const Recording *run, const Gross *gross, Arena *arena) {
    bool *wanted = ARENA_NEW(arena, bool, run->value_count);
    const Tensor **given = ARENA_NEW(arena, const Tensor *, run->value_count);
    for (int id = 0; id < run->value_count; id++) {
        const Tensor *shown = run->values[id].tensor;
        bool is_itself = gross->moment == AT_ITS_LINE && id == gross->value->id;
        given[id] = shown && !is_itself && tensor_has_type_of(shown, run->graph->values.items[id])
                        ? shown
                        : NULL;
    }
    wanted[gross->value->id] = true;
    Trial trial = {gross, options_to_judge(host, run)};
    trial.options.wanted = wanted;
    trial.options.given = given;
    trial.options.skips_outputs = gross->moment == AT_ITS_LINE;
    return trial;
}

static void examine(Host *host, const Recording *run, const Gross *gross, Finding *finding,
                    Diag *d) {
    ScopedArena arena = {0};
    Trial trial = trial_for(host, run, gross, &arena);
    Ref *ref = walk_to(&trial, d);
    ScopedTensor *centre = ref ? ref_read(ref, gross->value, d) : NULL;
    if (ref)
        ref_end(ref);
    int tries = gross->count <= FEW_ELEMENTS ? TRIES_FOR_FEW : TRIES;
    for (int attempt = 0; centre && attempt < tries; attempt++)
        if (moves_as_far(&trial, centre, attempt) || !interrupt_check(d))
            return;
    if (centre)
        finding_compare(finding, gross->value, gross->moment, tensor_of(run, gross), centre, NULL,
                        d);
}

bool find_unexplained(Host *host, const Recording *run, const Judgement *judgement,
                      Finding *finding, Diag *d) {
    *finding = (Finding){0};
    VEC_EACH(gross, judgement->gross)
        if (!finding->value && !d->failure && tensor_of(run, gross))
            examine(host, run, gross, finding, d);
    return !d->failure;
}
