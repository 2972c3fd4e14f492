/* data.h: the contents of an input or an expectation, and how the file spelt them. */
#pragma once
#include "ir/arg.h"
#include "tensor/tensor.h"

typedef enum {
    DATA_STORED, /* a literal, a file, or recorded values */
    DATA_ZEROS,
    DATA_ONES,
    DATA_FULL,
    DATA_ARANGE,
    DATA_RAND,
    DATA_RANDN,
    DATA_RANDINT,
    DATA_KIND_COUNT
} DataKind;

extern const char *const data_generator_names[DATA_KIND_COUNT];

typedef struct Data {
    DataKind kind;
    Arg fill;                /* of full */
    int64_t seed, low, high; /* of the random kinds */
    const char *file, *key;  /* as written, when it came from a file */
    Tensor *tensor;          /* in logical order; its graph holds the reference */
    bool is_storage; /* only for graph_add_input: `tensor` is the flat memory under a strided input
                      */
} Data;

/* Makes a generator's tensor. The caller owns it. */
Tensor *data_generate(const Data *data, DType dtype, int rank, const int64_t *shape, Diag *d);
/* For recorded values. A tensor of one number is shorter written as full(number). */
Data data_of_tensor(Tensor *tensor);
