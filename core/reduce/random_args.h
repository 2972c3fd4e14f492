/* random_args.h: random inputs and arguments for the graph generator. They throw, as builders do.
 */
#pragma once
#include "ir/call.h"

typedef struct Sampler {
    uint64_t seed, counter;
    Graph *graph;
    Size sizes[4];     /* the dims of its inputs come from these, so that they often fit */
    ValueList tensors; /* that an op may take */
    /* Above 0, tensors are new and have this length in every dim, and integers are the plainest.
     * That suits ops whose arguments must fit each other closely. */
    int snug_length;
} Sampler;

int64_t random_below(Sampler *sampler, int64_t sides); /* from 0 */
static inline bool one_in(Sampler *sampler, int64_t sides) {
    return random_below(sampler, sides) == 0;
}
#define PICK(sampler, ...)                                                                         \
    ((const int[]){__VA_ARGS__}[random_below(sampler, COUNT_OF(((const int[]){__VA_ARGS__})))])

void random_sizes(Sampler *sampler);
void random_sizes_like(Sampler *sampler, const Value *model);
void random_input(Sampler *sampler);         /* into `tensors` */
void random_shared_inputs(Sampler *sampler); /* two views of one storage, into `tensors` */
/* `first` is the op's first tensor, or NULL. May add an input. */
Arg random_arg(Sampler *sampler, const Op *op, const Param *param, const Value *first);
