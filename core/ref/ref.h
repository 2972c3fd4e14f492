/* ref.h: the reference evaluator. It runs a graph node by node in f64 and i64, on real strided
 * storage, and rounds only each node's results. On request it carries a bound for each element. */
#pragma once
#include "ir/graph.h"
#include "ref/measure.h"

/* Runs an opaque node. `operands` and `results` follow the node's; the results are new references.
 */
typedef struct OpaqueRunner {
    bool (*run)(const Node *node, Tensor *const *operands, Tensor **results, void *context,
                Diag *d);
    /* Of a node that has been run: is it random? May be NULL. */
    bool (*is_undetermined)(const Node *node, void *context);
    void *context;
} OpaqueRunner;

bool opaque_run(const OpaqueRunner *runner, const Node *node, Tensor *const *operands,
                Tensor **results, Diag *d); /* explains a missing runner, and checks the types */

typedef struct RefOptions {
    const bool *wanted; /* by value id: evaluated even if no output needs them */
    bool skips_outputs; /* evaluates only what the wanted values need */
    bool tracks_bounds;
    bool may_skip_half_rounding; /* the bounds allow a target to keep f32 in place of f16 or bf16 */
    uint64_t perturbation_seed;  /* unless 0, imitates some correct target; needs tracks_bounds */
    double perturbation;         /* its size, in typical errors */
    double product_error;        /* relative, in each term of a matrix product in f32 */
    /* cuBLAS may round the parts of a split product of halves, and cuDNN may transform a
     * convolution. */
    bool uses_gpu_libraries;
    bool lacks_cudnn;           /* although it uses the others */
    bool flushes_subnormals;    /* an op may take or give 0 in place of one */
    bool has_rough_functions;   /* as XLA's are */
    bool stays_on_host;         /* even if the graph's data lies on a GPU */
    const bool *is_generated;   /* by node id: surely not run by eager's own kernel; may be NULL */
    const Tensor *const *given; /* by value id: taken in place of computing them; may be NULL */
    const OpaqueRunner *opaque; /* may be NULL */
    Tensor *const *draws; /* by node id: what a random op gives, if not its own; may be NULL */
} RefOptions;

typedef struct Ref Ref;

Ref *ref_begin(const Graph *graph, const RefOptions *options);
void ref_end(Ref *ref);
/* Evaluates the next node that matters. False at the end, and on a failure, which `d` then holds.
 * Its results can be read until the next step; outputs and written inputs also after the last. */
bool ref_step(Ref *ref, const Node **evaluated, Diag *d);

Tensor *ref_read(Ref *ref, const Value *value, Diag *d);
/* As f64 of the same shape; of a complex element, the larger of its parts' bounds. */
Tensor *ref_read_bounds(Ref *ref, const Value *value, Diag *d);
/* `got` has the value's dtype and shape. */
bool ref_measure(Ref *ref, const Value *value, const Tensor *got, Measure *measure, Diag *d);
/* Goes on from what a target really computed, so that errors do not add up along the graph. Unless
 * `is_sure`, the target may have gone on with more digits than it stored. */
bool ref_adopt(Ref *ref, const Value *value, const Tensor *observed, bool is_sure, Diag *d);

/* Whether the walk has failed only because it ran on a GPU, so that it may work on the host. */
bool ref_needs_host(const Ref *ref);
/* For a program that is to launch the reference's kernels: their names, and then the name and the
 * text of each source file, all parted by form feeds. */
void ref_describe_kernels(Text *out);

Oracle ref_oracle(const OpaqueRunner *opaque); /* `opaque` may be NULL, and must outlive it */
