#include "ir/data.h"

#include "tensor/random.h"
#include <string.h>

const char *const data_generator_names[DATA_KIND_COUNT] = {NULL,     "zeros", "ones",  "full",
                                                           "arange", "rand",  "randn", "randint"};

static double random_real(const Data *data, DType dtype, int64_t counter) {
    if (data->kind == DATA_RAND)
        return random_uniform((uint64_t)data->seed, (uint64_t)counter, dtypes[dtype].precision);
    return random_normal((uint64_t)data->seed, (uint64_t)counter);
}

static Number element_at(const Data *data, DType dtype, int64_t index) {
    switch (data->kind) {
    case DATA_ONES:
        return number_int(1);
    case DATA_FULL:
        return arg_number(data->fill);
    case DATA_ARANGE:
        return number_int(index);
    case DATA_RANDINT:
        return number_int(random_int((uint64_t)data->seed, (uint64_t)index, data->low, data->high));
    default:
        if (!dtype_is_complex(dtype))
            return number_float(random_real(data, dtype, index));
        return number_complex(random_real(data, dtype, 2 * index),
                              random_real(data, dtype, 2 * index + 1));
    }
}

static bool check_generator(const Data *data, DType dtype, Diag *d) {
    if ((data->kind == DATA_RAND || data->kind == DATA_RANDN) && dtype_is_integral(dtype))
        return diag_fail(d, "%s makes floats, not %s; use randint(low, high, seed=...)",
                         data_generator_names[data->kind], dtype_name(dtype));
    if (data->kind != DATA_RANDINT)
        return true;
    if (data->low >= data->high)
        return diag_fail(d, "randint needs low < high");
    if (dtype_is_integral(dtype) &&
        (data->low < dtypes[dtype].min || data->high - 1 > dtypes[dtype].max))
        return diag_fail(d, "the range of randint does not fit in %s", dtype_name(dtype));
    return true;
}

static void repeat_first_element(Tensor *tensor) {
    size_t total = tensor_byte_count(tensor);
    for (size_t done = (size_t)dtypes[tensor->dtype].bytes; done < total; done *= 2)
        memcpy(tensor->bytes + done, tensor->bytes, done < total - done ? done : total - done);
}

Tensor *data_generate(const Data *data, DType dtype, int rank, const int64_t *shape, Diag *d) {
    Tensor *tensor = check_generator(data, dtype, d) ? tensor_new(dtype, rank, shape, d) : NULL;
    if (!tensor || tensor->count == 0 || data->kind == DATA_ZEROS)
        return tensor;
    bool is_uniform = data->kind == DATA_ONES || data->kind == DATA_FULL;
    for (int64_t i = 0; i < (is_uniform ? 1 : tensor->count); i++)
        tensor_set(tensor, i, element_at(data, dtype, i));
    if (is_uniform)
        repeat_first_element(tensor);
    return tensor;
}

Data data_of_tensor(Tensor *tensor) {
    Data data = {DATA_STORED, .tensor = tensor};
    for (int64_t i = 1; i < tensor->count; i++)
        if (!number_same_bits(tensor_get(tensor, i), tensor_get(tensor, 0)))
            return data;
    return tensor->count > 1
               ? (Data){DATA_FULL, arg_of_number(tensor_get(tensor, 0)), .tensor = tensor}
               : data;
}
