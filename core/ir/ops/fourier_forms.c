/* fourier_forms.c: the transforms of torch.fft, which cut or pad their signals first. */
#include "ir/define.h"

enum { INVERSE = 1, REAL = 2 }; /* the variant */

typedef struct Signal {
    Value *x;
    Arg dims;
    Size last_length;
} Signal;

/* By default the last dims, as many as there are lengths, or else all. */
static Arg dims_of(const Call *c) {
    if (is_given(c, 2))
        return list_arg(c, 2);
    int rank = c->x[0]->rank;
    Shape dims = {is_given(c, 1) ? c->arg[1].count : rank};
    require(c, dims.rank <= rank, "there are more lengths than dims");
    for (int i = 0; i < dims.rank; i++)
        dims.dim[i] = size_of(rank - dims.rank + i);
    return arg_of_sizes(&c->graph->arena, dims.dim, dims.rank);
}

/* Of a real result, the input holds only half of the last dim. In a list, -1 is the default. */
static Signal signal_of(const Call *c, Value *x) {
    Signal s = {x, dims_of(c)};
    Arg lengths = list_arg(c, 1);
    require(c, x->rank > 0, "needs at least one dim");
    require(c, !is_given(c, 1) || lengths.count == s.dims.count, "needs a length for each dim");
    for (int i = 0; i < s.dims.count; i++) {
        int dim = wrap_dim(c, size_fixed(s.dims.items[i].size), x->rank);
        bool is_half = c->variant == (INVERSE | REAL) && i == s.dims.count - 1;
        bool is_default =
            !is_given(c, 1) || (c->arg[1].kind == ARG_LIST && arg_is(lengths.items[i], -1));
        Size size = s.x->shape[dim],
             natural = is_half ? size_mul(size_offset(size, -1), size_of(2)) : size;
        s.last_length = is_default ? natural : lengths.items[i].size;
        require(c, s.last_length.value > 0, "a transform needs at least one point");
        Size wanted =
            is_half ? size_offset(size_floordiv(s.last_length, size_of(2)), 1) : s.last_length;
        s.x = t_pad(s.x, dim, size_of(0), size_sub(wanted, size), t_number(x, 0));
    }
    return s;
}

static Value *transform(const Call *c) {
    bool is_inverse = c->variant & INVERSE;
    DType real = dtype_is_integral(c->dtype) ? F32 : dtype_part(c->dtype);
    if (dtype_is_half(real))
        graph_unsupported(c->graph, "tgdb lacks complex numbers of %s", dtype_name(real));
    Signal s = signal_of(c, t_cast(c->x[0], c->variant == REAL ? real : dtype_complex_of(real)));
    int named = is_given(c, 3) ? choice_arg(c, 3, "backward|ortho|forward") : 0;
    Arg normalization = arg_int(is_inverse ? 2 - named : named);
    if (c->variant == REAL)
        return T_CALL(c, "_fft_r2c", arg_value(s.x), s.dims, normalization, arg_bool(true));
    if (c->variant & REAL)
        return T_CALL(c, "_fft_c2r", arg_value(s.x), s.dims, normalization,
                      arg_size(s.last_length));
    return T_CALL(c, "_fft_c2c", arg_value(s.x), s.dims, normalization, arg_bool(!is_inverse));
}

#define NORM ", str? norm=none)", transform
#define ONE_DIM "(Tensor self, int? n=none, int dim=-1" NORM
#define TWO_DIMS "2(Tensor self, int[1]? s=none, int[1] dim=[-2, -1]" NORM
#define ANY_DIMS "n(Tensor self, int[1]? s=none, int[1]? dim=none" NORM

const OpRow fourier_forms_ops[] = {
    {"fft_fft" ONE_DIM, OP_OWN_ORDER},
    {"fft_fft" TWO_DIMS, OP_OWN_ORDER},
    {"fft_fft" ANY_DIMS, OP_OWN_ORDER},
    {"fft_ifft" ONE_DIM, OP_OWN_ORDER, INVERSE},
    {"fft_ifft" TWO_DIMS, OP_OWN_ORDER, INVERSE},
    {"fft_ifft" ANY_DIMS, OP_OWN_ORDER, INVERSE},
    {"fft_rfft" ONE_DIM, OP_OWN_ORDER | OP_NO_COMPLEX, REAL},
    {"fft_rfft" TWO_DIMS, OP_OWN_ORDER | OP_NO_COMPLEX, REAL},
    {"fft_rfft" ANY_DIMS, OP_OWN_ORDER | OP_NO_COMPLEX, REAL},
    {"fft_irfft" ONE_DIM, OP_OWN_ORDER, INVERSE | REAL},
    {"fft_irfft" TWO_DIMS, OP_OWN_ORDER, INVERSE | REAL},
    {"fft_irfft" ANY_DIMS, OP_OWN_ORDER, INVERSE | REAL},
    {0},
};
