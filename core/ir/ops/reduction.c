#include "ir/ops/reduction.h"

Reduction reduction_of(const Call *c, DType otherwise) {
    int dim = param_place(c, "dim"), keepdim = param_place(c, "keepdim");
    int dtype = param_place(c, "dtype"), output_dtype = param_place(c, "output_dtype");
    if (output_dtype >= 0 && is_given(c, output_dtype))
        graph_unsupported(c->graph, "tgdb lacks the argument 'output_dtype'");
    if (dim < 0)
        dim = param_place(c, "dims");
    return (Reduction){dim < 0 ? dims_below(c->x[0]->rank) : dims_arg(c, dim, c->x[0]),
                       keepdim >= 0 && c->arg[keepdim].flag,
                       dtype < 0 ? otherwise : dtype_arg(c, dtype, otherwise)};
}

Value *reduction_finish(const Reduction *r, Value *reduced) {
    reduced = t_cast(reduced, r->dtype);
    return r->keeps_dims ? reduced : t_squeeze(reduced, r->dims);
}

DType total_dtype(const Call *c) {
    return dtype_is_integral(c->dtype) ? I64 : c->dtype;
}
