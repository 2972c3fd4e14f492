/* dice.h: random inputs and arguments for the graph generator. They throw, as builders do. */
#pragma once
#include "ir/call.h"

typedef struct Dice {
    uint64_t seed, counter;
    Graph *graph;
    Size sizes[4];     /* the dims of its inputs come from these, so that they often fit */
    ValueList tensors; /* that an op may take */
} Dice;

int64_t roll(Dice *dice, int64_t sides); /* from 0 */
static inline bool one_in(Dice *dice, int64_t sides) {
    return roll(dice, sides) == 0;
}
#define PICK(dice, ...)                                                                            \
    ((const int[]){__VA_ARGS__}[roll(dice, COUNT_OF(((const int[]){__VA_ARGS__})))])

void roll_sizes(Dice *dice);
Value *roll_input(Dice *dice);
/* `first` is the op's first tensor, or NULL. May add an input. */
Arg roll_arg(Dice *dice, const Param *param, const Value *first);
