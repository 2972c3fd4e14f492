/* plan.h: all that a worker needs to run a program: plain data that can cross to another process.
 */
#pragma once
#include "emit/emit.h"
#include "lower/geometry.h"
#include "target/target.h"

typedef struct PlanBuffer {
    DType dtype;
    int slot;
    int input; /* the id of the source value that fills it, or -1 */
    int64_t count;
    char name[40];
} PlanBuffer;

typedef struct Span {
    int first, count;
} Span;

/* Where a tensor that someone wants lies in a buffer. */
typedef struct PlanView {
    enum { VIEW_OBSERVED, VIEW_OUTPUT, VIEW_FINAL, VIEW_OPERAND, VIEW_INPUT } role;
    int id; /* of the source value, or the output's place */
    int buffer;
    Layout layout;
    bool is_read_as_stored; /* see Observation */
} PlanView;

typedef struct PlanCheck {
    int node;
    char message[124];
} PlanCheck;

/* A kernel's argument: a buffer's address once it has one, or a number. */
typedef union Word {
    void *address;
    int64_t integer;
    double real;
} Word;

typedef struct Step {
    char kernel[64];
    int kernel_id;
    int node; /* the id of its last source node */
    bool is_opaque;
    bool is_product; /* for a library. Its operands are the factors and the result, by their places
                      */
    int unit;
    char function[64]; /* there: its own name, or that of an equal kernel */
    Work work;
    Span reads, writes, params; /* in `words` */
    Span checks;
    Span operands, observed; /* in `views`: to be read before it, and after it */
} Step;

/* A file of kernels. */
typedef struct Unit {
    const char *source;
    bool is_heavy; /* worth optimising */
    bool uses_openmp;
} Unit;

typedef struct Plan {
    Arena arena;
    const char *source; /* of all kernels, if they have been emitted */
    const char *rules;  /* see Recording */
    struct PlanFacts {
        int output_count, value_count;
        bool is_timed;
        Span inputs;        /* views of those that must stay as they are, when that is checked */
        Span before, after; /* views to be read before the first step, and after the last */
    } facts;
    VEC(Unit) units;
    VEC(PlanBuffer) buffers;
    VEC(Step) steps; /* one per launch */
    VEC(Word) words;
    VEC(PlanView) views;
    VEC(PlanCheck) checks;
} Plan;

static inline int step_buffer_count(const Step *step) {
    return step->reads.count + step->writes.count;
}
static inline int64_t step_buffer(const Plan *plan, const Step *step, int place) { /* reads first */
    return plan->words.items[step->reads.first + place].integer;
}

/* Kernels that have no loops yet get them first. */
void plan_make(Plan *plan, Lowering *lowering, const Request *request);
void plan_free(Plan *plan);
void plan_send(Wire *wire, const Plan *plan);
void plan_receive(Wire *wire, Plan *plan);

/* units.c */
/* Sets each step's unit and function. Unless `shares`, every kernel keeps a function of its own. */
void plan_add_units(Plan *plan, const Lowering *lowering, bool shares);
