/* convolution_forms.c: the other spellings of `convolution`. The variant is the number of spatial
 * dims. */
#include "ir/ops/sliding.h"

static Value *convolve_real(const Call *c, Value *x, Value *weight, Value *bias, Arg padding) {
    Arg zero = arg_int(0), output_padding = arg_named_or(c, "output_padding", arg_list(&zero, 1));
    return T_CALL(c, "convolution", arg_value(x), arg_value(weight), arg_value(bias),
                  arg_named(c, "stride"), padding, arg_named(c, "dilation"),
                  arg_bool(param_place(c, "output_padding") >= 0), output_padding,
                  arg_named(c, "groups"));
}

static Value *sum_of_parts(Value *z) {
    return z ? t_add(t_real(z), t_imag(z)) : NULL;
}

/* With three real convolutions, as in eager, whose imaginary part cancels accordingly. */
static Value *convolve(const Call *c, Value *x, Arg padding) {
    Value *weight = c->x[1], *bias = c->x[2];
    if (!dtype_is_complex(x->dtype))
        return convolve_real(c, x, weight, bias, padding);
    require_same_dtypes(c, x, weight);
    require_same_dtypes(c, x, bias);
    Value *reals = convolve_real(c, t_real(x), t_real(weight), bias ? t_real(bias) : NULL, padding);
    Value *imaginaries = convolve_real(c, t_imag(x), t_imag(weight), NULL, padding);
    Value *all =
        convolve_real(c, sum_of_parts(x), sum_of_parts(weight), sum_of_parts(bias), padding);
    return t_complex(t_sub(reals, imaginaries), t_sub(t_sub(all, reals), imaginaries));
}

/* Where "same" needs an odd amount of padding, the extra element goes behind. */
static Value *convolve_padded_by_name(const Call *c, Value *x) {
    bool is_same = choice_arg(c, param_place(c, "padding"), "valid|same") == 1;
    Size stride[MAX_SPATIAL], dilation[MAX_SPATIAL], padding[MAX_SPATIAL] = {0};
    sliding_arg(c, "stride", c->variant, 1, NULL, stride);
    sliding_arg(c, "dilation", c->variant, 1, NULL, dilation);
    for (int dim = 0; is_same && dim < c->variant; dim++) {
        require(c, stride[dim].value == 1, "the padding \"same\" needs a stride of 1");
        Size reach = size_mul(dilation[dim], size_offset(c->x[1]->shape[2 + dim], -1));
        padding[dim] = size_floordiv(reach, size_of(2));
        x = t_pad(x, 2 + dim, size_of(0), size_mod(reach, size_of(2)), t_number(x, 0));
    }
    return convolve(c, x, arg_of_sizes(&c->graph->arena, padding, c->variant));
}

static Value *convolve_batch_or_sample(const Call *c) {
    Value *x = c->x[0];
    bool is_sample = x->rank == c->variant + 1;
    require(c, is_sample || x->rank == c->variant + 2, "needs rank %d or %d", c->variant + 1,
            c->variant + 2);
    require_rank(c, 1, c->variant + 2);
    Arg padding = arg_named(c, "padding");
    Value *batch = is_sample ? t_unsqueeze(x, 0) : x;
    Value *result = padding.kind == ARG_STRING ? convolve_padded_by_name(c, batch)
                                               : convolve(c, batch, padding);
    return is_sample ? t_select(result, 0, size_of(0)) : result;
}

static Value *cudnn_convolution(const Call *c) {
    return convolve_real(c, c->x[0], c->x[1], NULL, arg_named(c, "padding"));
}

#define START(n) "(Tensor input, Tensor weight, Tensor? bias=none, int[" #n "] stride=[1], "
#define END(n) ", int[" #n "] dilation=[1], int groups=1)"
#define PLAIN(n) START(n) "int[" #n "] padding=[0]" END(n)
#define NAMED(n) ".padding" START(n) "str padding='valid'" END(n)
#define TRANSPOSED(n)                                                                              \
    START(n)                                                                                       \
    "int[" #n "] padding=[0], int[" #n "] output_padding=[0], int groups=1, int[" #n               \
    "] dilation=[1])"
#define CUDNN                                                                                      \
    "int[] stride, int[] dilation, int groups, bool benchmark, bool deterministic, bool "          \
    "allow_tf32)"

enum { CONVOLVES = OP_NO_BOOL | OP_OWN_ORDER };

const OpRow convolution_forms_ops[] = {
    {"conv1d" PLAIN(1), convolve_batch_or_sample, CONVOLVES, 1},
    {"conv2d" PLAIN(2), convolve_batch_or_sample, CONVOLVES, 2},
    {"conv3d" PLAIN(3), convolve_batch_or_sample, CONVOLVES, 3},
    {"conv1d" NAMED(1), convolve_batch_or_sample, CONVOLVES, 1},
    {"conv2d" NAMED(2), convolve_batch_or_sample, CONVOLVES, 2},
    {"conv3d" NAMED(3), convolve_batch_or_sample, CONVOLVES, 3},
    {"conv_transpose1d" TRANSPOSED(1), convolve_batch_or_sample, CONVOLVES, 1},
    {"conv_transpose2d.input" TRANSPOSED(2), convolve_batch_or_sample, CONVOLVES, 2},
    {"conv_transpose3d.input" TRANSPOSED(3), convolve_batch_or_sample, CONVOLVES, 3},
    {"cudnn_convolution(Tensor self, Tensor weight, int[] padding, " CUDNN, cudnn_convolution,
     OP_FLOATS_ONLY | OP_OWN_ORDER},
    {"cudnn_convolution_transpose(Tensor self, Tensor weight, int[] padding, int[] "
     "output_padding, " CUDNN,
     cudnn_convolution, OP_FLOATS_ONLY | OP_OWN_ORDER},
    {0},
};
