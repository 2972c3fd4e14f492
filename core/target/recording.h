/* recording.h: one call of one graph: the graph with its inputs, and the values that the compiled
 * code produced. It is all that the judge sees. */
#pragma once
#include "ir/graph.h"

typedef struct Crash {
    enum {
        NO_CRASH,
        CRASHED,     /* there are no results */
        CHECK_FAILED /* a run-time check failed, and the results come from carrying on */
    } kind;
    int node;          /* the source node's id, or -1 */
    bool is_exception; /* the target refused in good order, and did not die */
    char cause[160]; /* SIGSEGV, timeout, an error's name: what stays the same in a smaller graph */
    char kernel[128]; /* or the pass; may be empty */
    char detail[6144];
    char file[1024], code[200]; /* the generated line at which it happened, unless `line` is 0 */
    int line;
    bool is_in_pass;   /* of tgdb's own, which `kernel` names */
    char rewrite[128]; /* that was being made there; may be empty */
} Crash;

typedef struct Observation {
    Tensor *tensor;         /* NULL when the target did not show it */
    const char *kernel;     /* that wrote it, or NULL */
    bool is_read_as_stored; /* so no later op can have had more of its digits */
    bool is_guessed;        /* which value this is was inferred from a foreign compiler's records */
    bool has_passed;        /* in a forward pass, so no fault of this backward pass starts in it */
    bool is_nearly_stored;  /* not shown, but a library call stored it but for a bias */
} Observation;

/* A write to an input that the graph never writes to. Its contents are among the finals. */
typedef struct StrayWrite {
    bool has_happened;
    int value, node; /* ids; the node is the last of the kernel that did it, or -1 */
    char kernel[64];
} StrayWrite;

typedef enum { NOT_REPEATED, STEADY, VARIES } Steadiness;

typedef struct Recording {
    Arena arena;
    Graph *graph; /* borrowed. Its inputs hold the data that this call got */
    int output_count, value_count;
    Tensor **outputs;    /* NULL for none */
    Observation *values; /* by value id: each just after its line */
    Tensor **finals;     /* by the id of an input storage that was written to: its last contents */
    /* By output, whose memory it is in: an input storage's value id, or -1 - k for that of output
     * k. NULL when the target does not tell. */
    int *owners;
    /* By node id: the last result of each random op, borrowed from `values`. NULL when the target
     * draws what the reference does. */
    Tensor **draws;
    bool *is_respelt; /* by node id: the target lacks the op, and got basic ones; may be NULL */
    bool shows_all_stored; /* a foreign target has shown every value that its kernels stored */
    bool hides_buffers;    /* it has only named the kernels of some values */
    double product_error;  /* relative, in each term of an f32 product: TF32's, if that is on */
    bool uses_gpu_libraries, lacks_cudnn, flushes_subnormals,
        has_rough_functions; /* as in RefOptions */
    bool has_fixed_path; /* the target was given the runs of the control ops, and made no choice */
    bool is_live;        /* from a running program, so another run may well differ from it */
    bool is_judged_on_host;     /* since its GPU has failed the reference */
    bool omits_finals;          /* what became of the inputs was not looked at */
    Steadiness steadiness;      /* of a target that has run it twice by itself */
    const char *rules;          /* that changed the program, each ending a line; or NULL */
    const char *wrong_gradient; /* in words, where the graph's history has a backward pass */
    /* Of a timed run: each kernel's, by its id, and how many bytes a second a copy reads and
     * writes. */
    VEC(double) seconds;
    double copy_rate;
    VEC(Unchecked) unchecked; /* what the target did not run as it is written */
    /* Unless NULL, recording_free tells it by value id which values were still shown. So the maker
     * learns which of its guesses the judge has dropped. Borrowed. */
    bool *is_left_shown;
    StrayWrite stray;
    Crash crash;
} Recording;

/* Is it the result of a random op that `draws` holds? */
bool value_is_drawn(const Value *value);

void recording_init(Recording *run, int output_count, int value_count);
void recording_free(Recording *run); /* accepts a zeroed one */
#define ScopedRecording RELEASED_BY(recording_free) Recording
void recording_crash(Recording *run, int node, const char *kernel, const char *cause,
                     const char *detail);
void crash_print_signature(Text *out, const Crash *crash);
bool recording_same_results(const Recording *a,
                            const Recording *b); /* outputs and finals, bit for bit */

void recording_send(Wire *wire, const Recording *run);
bool recording_receive(Wire *wire, Recording *run, Diag *d); /* into a zeroed one */
