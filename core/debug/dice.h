/* dice.h: random inputs and arguments for the graph generator. They throw, as builders do. */
#pragma once
#include "ir/call.h"

typedef struct Dice {
    uint64_t seed, counter;
    Graph *graph;
    Size sizes[4];     /* the dims of its inputs come from these, so that they often fit */
    ValueList tensors; /* that an op may take */
    /* Above 0, tensors are new and have this length in every dim, and integers are the plainest.
     * That suits ops whose arguments must fit each other closely. */
    int snug_length;
} Dice;

int64_t roll(Dice *dice, int64_t sides); /* from 0 */
static inline bool one_in(Dice *dice, int64_t sides) {
    return roll(dice, sides) == 0;
}
#define PICK(dice, ...)                                                                            \
    ((const int[]){__VA_ARGS__}[roll(dice, COUNT_OF(((const int[]){__VA_ARGS__})))])

void roll_sizes(Dice *dice);
void roll_input(Dice *dice);         /* into `tensors` */
void roll_shared_inputs(Dice *dice); /* two views of one storage, into `tensors` */
/* `first` is the op's first tensor, or NULL. May add an input. */
Arg roll_arg(Dice *dice, const Op *op, const Param *param, const Value *first);
