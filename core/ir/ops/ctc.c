/* ctc.c: connectionist temporal classification. A path visits states, which are the labels of the
 * target with a blank before, between and after them. The recursion over time is unrolled. */
#include "ir/ops/layer.h"

#include <math.h>

enum { MOST_STEPS = 4096 };

/* Tensors have a row for each sample. The lengths are columns; the others have one for each state.
 */
typedef struct Lattice {
    Value *log_probs; /* time, samples, classes */
    Value *input_lengths, *state_counts, *states, *labels;
    int steps;
} Lattice;

static Value *lengths_arg(const Call *c, const char *name, Size samples) {
    Arg given = arg_named(c, name);
    Shape column = SHAPE(samples, size_of(1));
    if (given.kind == ARG_VALUE) {
        require(c, dtype_kind(given.value->dtype) == KIND_INT, "'%s' must be integers", name);
        return t_reshape(t_cast(given.value, I64), &column);
    }
    require(c, given.count == samples.value, "'%s' needs a length for each sample", name);
    Value **parts = ARENA_NEW(&c->graph->arena, Value *, given.count);
    for (int i = 0; i < given.count; i++)
        parts[i] = t_unsqueeze(t_const(c->graph, given.items[i], I64), 0);
    return t_reshape(t_cat(parts, given.count, 0), &column);
}

static Value *checked_length(Value *lengths, Size most) {
    Value *fits = t_and(t_gen(lengths, 0), t_le(lengths, t_size(lengths, most)));
    return t_check(lengths, fits, "a length is negative, or longer than its tensor");
}

/* The number of states of the longest target. */
static Size most_states(const Call *c, Value **target_lengths) {
    Value *saved = tensor_named(c, "log_alpha");
    if (saved) {
        require_rank(c, param_place(c, "log_alpha"), 3);
        return saved->shape[2];
    }
    Arg given = arg_named(c, "target_lengths");
    Size longest = size_of(0);
    for (int i = 0; given.kind == ARG_LIST && i < given.count; i++)
        longest = size_max(longest, given.items[i].size);
    if (given.kind == ARG_VALUE) {
        Value *count = t_squeeze(t_reduce(*target_lengths, P_MAX, 3), 3);
        longest = found_size(c, &count);
        *target_lengths = t_min(*target_lengths, count);
    }
    return size_offset(size_add(longest, longest), 1);
}

/* The targets are the rows of a matrix, or follow each other in a vector. */
static Value *labels_of(const Call *c, const Lattice *l, Value *lengths) {
    Value *targets = tensor_named(c, "targets"), *starts;
    Size samples = lengths->shape[0], blank = arg_named(c, "blank").size;
    require(c, targets->dtype == I64 || targets->dtype == I32, "the targets must be i64 or i32");
    require(c,
            targets->rank == 1 || (targets->rank == 2 && targets->shape[0].value == samples.value),
            "the targets must be a vector, or have a row for each sample");
    require(c, blank.value >= 0 && blank.value < l->log_probs->shape[2].value,
            "the blank must be one of the classes");
    if (targets->rank == 1)
        starts = t_sub(t_scan(lengths, P_ADD, 0), lengths);
    else
        starts = t_mul(t_addresses(lengths), t_size(lengths, targets->shape[1]));
    Value *flat = t_cast(t_flatten(targets), I64);
    Value *is_label = t_and(t_eqn(t_andn(l->states, 1), 1), t_lt(l->states, l->state_counts));
    Value *place =
        t_where(is_label, t_add(starts, t_divn(l->states, 2)), t_size(flat, flat->shape[0]));
    return t_gather(t_pad(flat, 0, size_of(0), size_of(1), t_size(flat, blank)), &place);
}

static Lattice lattice_of(const Call *c) {
    require_rank(c, param_place(c, "log_probs"), 3);
    Lattice l = {tensor_named(c, "log_probs")};
    const Value *targets = tensor_named(c, "targets");
    require(c, !dtype_is_half(c->dtype), "is not defined for %s", dtype_name(c->dtype));
    require(c, value_count(l.log_probs).value > 0 && targets->rank > 0, "needs a sequence to read");
    if (l.log_probs->shape[0].value > MOST_STEPS)
        graph_unsupported(c->graph, "tgdb lacks it for more than %d steps", MOST_STEPS);
    l.steps = (int)size_fixed(l.log_probs->shape[0]);
    Size samples = l.log_probs->shape[1];
    l.input_lengths = checked_length(lengths_arg(c, "input_lengths", samples), size_of(l.steps));
    Value *lengths = checked_length(lengths_arg(c, "target_lengths", samples),
                                    targets->shape[targets->rank - 1]);
    l.states = t_iota(c->graph, most_states(c, &lengths));
    l.state_counts = t_addn(t_muln(lengths, 2), 1);
    l.labels = labels_of(c, &l, lengths);
    return l;
}

static Value *or_impossible(Value *is_possible, Value *x) {
    return t_where(is_possible, x, t_number(x, -INFINITY));
}

/* Each state gets the element of the state `by` places before it. */
static Value *shifted(Value *x, int by, double fill) {
    Size count = x->shape[1], margin = size_of(2);
    return t_narrow(t_pad(x, 1, margin, margin, t_number(x, fill)), 1, size_of(2 - by), count);
}

static Value *finite_shift(Value *largest) {
    return t_or_zero(t_not(t_eqn(largest, -INFINITY)), largest);
}

static Value *log_sum_exp(Value *x, int dim) {
    Value *shift = finite_shift(t_reduce(x, P_MAX, 1U << dim));
    Value *total = t_reduce(t_exp(t_sub(x, shift)), P_ADD, 1U << dim);
    return t_add(t_log(total), shift);
}

/* A path stays, moves on by one state, or skips a blank between two different labels. */
static Value *arrivals(const Lattice *l, Value *before, int direction) {
    Value *may_skip = t_not(t_eq(l->labels, shifted(l->labels, 2 * direction, -1)));
    Value *ways[] = {before, shifted(before, direction, -INFINITY),
                     or_impossible(may_skip, shifted(before, 2 * direction, -INFINITY))};
    for (int i = 0; i < COUNT_OF(ways); i++)
        ways[i] = t_unsqueeze(ways[i], 2);
    return t_squeeze(log_sum_exp(t_cat(ways, COUNT_OF(ways), 2), 2), 1U << 2);
}

/* The logarithm of the chance of all paths up to each time and state: from the start if the
 * direction is 1, and back from the end if it is -1. The dims are samples, time and states. */
static Value *path_chances(const Lattice *l, int direction) {
    Value **all = ARENA_NEW(&l->states->graph->arena, Value *, l->steps);
    Value *is_entry =
        direction > 0 ? t_ltn(l->states, 2) : t_ge(t_addn(l->states, 2), l->state_counts);
    Value *is_state = t_lt(l->states, l->state_counts), *chances = NULL;
    for (int step = 0; step < l->steps; step++) {
        int time = direction > 0 ? step : l->steps - 1 - step;
        Value *emitted = t_take_along(t_select(l->log_probs, 0, size_of(time)), l->labels, 1);
        Value *entered = or_impossible(is_entry, emitted);
        chances = chances ? t_add(arrivals(l, chances, direction), emitted) : entered;
        if (direction < 0)
            chances = t_where(t_eqn(l->input_lengths, time + 1), entered, chances);
        chances = or_impossible(t_and(is_state, t_gtn(l->input_lengths, time)), chances);
        all[time] = t_unsqueeze(chances, 1);
    }
    return t_cat(all, l->steps, 1);
}

static Value *losses_of(const Lattice *l, Value *forward) {
    Shape last_row = SHAPE(forward->shape[0], size_of(1), forward->shape[2]);
    Value *last_time = t_unsqueeze(t_maxn(t_subn(l->input_lengths, 1), 0), 2);
    Value *last = t_squeeze(t_take_along(forward, t_expand(last_time, &last_row), 1), 2);
    Value *is_exit = t_ge(t_addn(l->states, 2), l->state_counts);
    Value *losses = t_neg(log_sum_exp(or_impossible(is_exit, last), 1));
    Value *is_trivial = t_and(t_eqn(l->input_lengths, 0), t_eqn(l->state_counts, 1));
    return t_flatten(t_any_zero(t_or_zero(t_not(is_trivial), losses)));
}

/* Eager leaves the chances beyond a sample's lengths unwritten. */
static Value *ctc_forward(const Call *c) {
    Lattice l = lattice_of(c);
    Value *forward = path_chances(&l, 1),
          *times = t_unsqueeze(t_iota(c->graph, size_of(l.steps)), 1);
    Value *is_beyond = t_or(t_ge(times, t_unsqueeze(l.input_lengths, 2)),
                            t_ge(l.states, t_unsqueeze(l.state_counts, 2)));
    yield(c, losses_of(&l, forward));
    return t_open_where(is_beyond, forward);
}

static Value *ctc_loss(const Call *c) {
    if (c->x[0]->rank == 2)
        graph_unsupported(c->graph, "tgdb lacks it without a dim for the batch");
    Lattice l = lattice_of(c);
    Value *losses = losses_of(&l, path_chances(&l, 1));
    if (arg_named(c, "zero_infinity").flag)
        losses = t_or_zero(t_not(t_eqn(losses, INFINITY)), losses);
    if (loss_reduction(c) == MEAN)
        losses = t_div(losses, t_cast(t_flatten(t_maxn(t_divn(l.state_counts, 2), 1)), c->dtype));
    return loss_reduced(c, losses);
}

/* As in eager, this is the gradient for the scores that log_softmax was applied to. */
static Value *ctc_backward(const Call *c) {
    Lattice l = lattice_of(c);
    Value *log_probs = t_transpose(l.log_probs, 0, 1), *backward = path_chances(&l, -1);
    Shape shape = value_shape(log_probs), lattice = value_shape(backward);
    Shape samples = SHAPE(shape.dim[0]), per_sample = shape_with_ones(&shape, 6);
    Value *loss = t_reshape(tensor_of_shape(c, "neg_log_likelihood", &samples), &per_sample);
    Value *gradient = t_reshape(tensor_of_shape(c, "grad", &samples), &per_sample);
    Value *is_read = t_lt(t_positions(c->graph, &shape, 1), t_unsqueeze(l.input_lengths, 2));
    Value *is_inside = t_and(is_read, t_lt(l.states, t_unsqueeze(l.state_counts, 2)));
    Value *through = t_add(t_add(tensor_of_shape(c, "log_alpha", &lattice), backward), loss);
    Value *labels = t_expand(t_unsqueeze(l.labels, 1), &lattice);
    Value *shares = t_exp(t_sub(through, t_take_along(log_probs, labels, 2)));
    Value *places[] = {t_positions(c->graph, &lattice, 0), t_positions(c->graph, &lattice, 1),
                       labels};
    Value *used = t_scatter(t_expand(t_number(shares, 0), &shape), places,
                            t_or_zero(is_inside, shares), P_ADD, 1U << 2);
    Value *is_hopeless = t_eqn(loss, INFINITY);
    used = t_where(t_or(is_hopeless, t_eqn(log_probs, -INFINITY)), t_number(used, NAN), used);
    if (arg_named(c, "zero_infinity").flag)
        is_read = t_and(is_read, t_not(is_hopeless));
    return t_transpose(t_or_zero(is_read, t_mul(t_sub(t_exp(log_probs), used), gradient)), 0, 1);
}

#define LISTS "Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, "
#define TENSORS "Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, "
#define SAVED "Tensor neg_log_likelihood, Tensor log_alpha, int blank, "
#define LAST "bool zero_infinity=false)"

const OpRow ctc_ops[] = {
    {"ctc_loss.IntList(" LISTS "int blank=0, int reduction=1, " LAST, ctc_loss, OP_FLOATS_ONLY},
    {"_ctc_loss(" LISTS "int blank=0, " LAST, ctc_forward, OP_FLOATS_ONLY},
    {"_ctc_loss.Tensor(" TENSORS "int blank=0, " LAST, ctc_forward, OP_FLOATS_ONLY},
    {"_ctc_loss_backward(Tensor grad, " LISTS SAVED LAST, ctc_backward, OP_FLOATS_ONLY},
    {"_ctc_loss_backward.Tensor(Tensor grad, " TENSORS SAVED LAST, ctc_backward, OP_FLOATS_ONLY},
    {0},
};
