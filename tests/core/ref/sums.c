/* sums.c: the bounds of long sums hold for every order that kernels use, on awkward data too, and
 * are still narrow on ordinary data. The sums here are real ones, in f32. */
#include "format/tg/tg.h"
#include "ref/ref.h"
#include "tensor/random.h"
#include "tests/harness/unit.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum {
    NORMAL,
    SHIFTED,
    SQUARES,
    CONSTANT,
    NEARLY_CONSTANT,
    TWO_VALUES,
    ALTERNATING,
    UP_THEN_DOWN,
    RAMP,
    ONE_GIANT,
    GIANT_AND_ALIKE,
    HEAVY_TAIL,
    BF16_VALUES,
    SPARSE,
    BY_CHANNEL,
    DATA_COUNT
} Terms;

static float term_of(Terms data, uint64_t seed, int64_t i, int64_t n) {
    double x = random_normal(seed, (uint64_t)i), own = 0.05 + random_uniform(seed, 1ULL << 40, 24);
    const double terms[] = {
        [NORMAL] = x,
        [SHIFTED] = x + 3,
        [SQUARES] = x * x,
        [CONSTANT] = own,
        [NEARLY_CONSTANT] = own * (1 + 1e-5 * x),
        [TWO_VALUES] = x > 0 ? own : 0.3,
        [ALTERNATING] = (i % 2 ? 1 : -1) * (2 + x / 4),
        [UP_THEN_DOWN] = (2 * i < n ? 1 : -1) * (2 + x / 4),
        [RAMP] = own * (double)i,
        [ONE_GIANT] = i ? fabs(x) * 3e-8 : 1,
        [GIANT_AND_ALIKE] = i ? own * 1e-6 * (1 + x / 100) : 1,
        [HEAVY_TAIL] = exp(4 * x),
        [BF16_VALUES] = round_to(BF16, fabs(x)),
        [SPARSE] = x > 2 ? own : 0,
        [BY_CHANNEL] = x / 8 + random_normal(seed + 1, (uint64_t)(i % 48)),
    };
    return (float)terms[data];
}

/* In lanes, which are added up after every `block` terms. */
static float in_order(const float *terms, int64_t n, int lanes, int64_t block, bool is_reversed) {
    float total = 0;
    for (int64_t first = 0; first < n; first += block) {
        float partial[1024] = {0}, sum = 0;
        for (int64_t i = first; i < n && i < first + block; i++)
            partial[i % lanes] += terms[is_reversed ? n - 1 - i : i];
        for (int lane = 0; lane < lanes; lane++)
            sum += partial[lane];
        total += sum;
    }
    return total;
}

static double worst_error(const float *terms, int64_t n, double exact) {
    const int lanes[] = {1, 4, 8, 16, 64, 1024};
    double worst = 0;
    for (int k = 0; k < COUNT_OF(lanes); k++) {
        const int64_t blocks[] = {n, n / 2 + 1, n / 7 + 1, 256};
        for (int b = 0; b < COUNT_OF(blocks); b++)
            worst = fmax(worst, fabs(in_order(terms, n, lanes[k], blocks[b], false) - exact));
    }
    return fmax(worst, fabs(in_order(terms, n, 1, n, true) - exact));
}

static Graph *graph_of(const char *op, int64_t n) {
    char text[256];
    snprintf(text, sizeof text,
             "tg 1\ninput x: f32[%d] = ones()\ninput w: f32[%d] = zeros()\ny = %s\noutput y\n",
             (int)n, (int)n, op);
    Diag d = {0};
    Graph *graph = tg_parse(text, strlen(text), "sum.tg", &(ReadOptions){0}, &d);
    if (!graph)
        fail_msg("%s", d.message);
    return graph;
}

static float *elements_of(const Graph *graph, const char *name) {
    return (float *)graph_find(graph, name)->root->node->input->data.tensor->bytes;
}

/* Of the last element. */
static double bound_of(const Graph *graph, double *value) {
    Diag d = {0};
    const Node *node;
    Ref *ref = ref_begin(graph, &(RefOptions){.tracks_bounds = true});
    while (ref_step(ref, &node, &d))
        continue;
    ScopedTensor *values = ref_read(ref, graph->outputs.items[0], &d);
    ScopedTensor *bounds = ref_read_bounds(ref, graph->outputs.items[0], &d);
    ref_end(ref);
    assert_non_null(bounds);
    *value = tensor_get(values, values->count - 1).re;
    return tensor_get(bounds, bounds->count - 1).re;
}

/* Gives the share of the bound that the worst order takes. `other` is a second factor, or -1. */
static double try_sum(const Graph *graph, Terms data, int other, uint64_t seed, double *bound) {
    int64_t n = value_count(graph_find(graph, "x")).value;
    float *x = elements_of(graph, "x"), *w = elements_of(graph, "w");
    float *terms = calloc((size_t)n, sizeof(float));
    for (int64_t i = 0; i < n; i++) {
        x[i] = term_of(data, seed, i, n);
        w[i] = other < 0 ? 1 : term_of((Terms)other, seed + 1000, i, n);
        terms[i] = x[i] * w[i];
    }
    double value;
    *bound = bound_of(graph, &value);
    double error = worst_error(terms, n, value);
    free(terms);
    return error == 0 ? 0 : error / *bound;
}

/* With SEEDS=N it tries N times as many, and lists those that come near their bounds. */
static void check_op(const char *op, int other, int64_t longest) {
    int seeds = getenv("SEEDS") ? (int)strtol(getenv("SEEDS"), NULL, 10) : 1;
    for (int64_t n = 20; n <= longest; n = n * 5 + 3) {
        Graph *graph = graph_of(op, n);
        for (int trial = 0; trial < seeds * DATA_COUNT; trial++) {
            double bound,
                share = try_sum(graph, trial % DATA_COUNT, other, (uint64_t)(n + trial), &bound);
            if (share > (seeds > 1 ? 0.75 : 1))
                print_message("%s of %d terms of kind %d, times %d, takes %.2f of its bound\n", op,
                              (int)n, trial % DATA_COUNT, other, share);
            assert_true(share <= 1);
        }
        graph_release(graph);
    }
}

TEST(reductions) {
    check_op("sum(x, [0])", -1, 70000);
}

TEST(scans) {
    check_op("cumsum(x, 0)", -1, 15000);
}

TEST(products) {
    const int others[] = {-1, NORMAL, SQUARES, CONSTANT, TWO_VALUES};
    for (int i = 0; i < COUNT_OF(others); i++)
        check_op("dot(x, w)", others[i], 15000);
}

TEST(ordinary_data_gets_narrow_bounds) {
    const struct {
        const char *op;
        int64_t n;
        Terms data;
        int other;
        double most; /* where a term is about 1 */
    } cases[] = {{"sum(x, [0])", 1 << 18, NORMAL, -1, 0.6},
                 {"sum(x, [0])", 1 << 16, SQUARES, -1, 12},
                 {"cumsum(x, 0)", 1 << 16, NORMAL, -1, 0.5},
                 {"dot(x, w)", 1 << 14, NORMAL, NORMAL, 0.06}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Graph *graph = graph_of(cases[i].op, cases[i].n);
        double bound;
        try_sum(graph, cases[i].data, cases[i].other, 1, &bound);
        if (bound > cases[i].most)
            fail_msg("case %d has a bound of %g", i, bound);
        graph_release(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(reductions), cmocka_unit_test(scans),
                                       cmocka_unit_test(products),
                                       cmocka_unit_test(ordinary_data_gets_narrow_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
