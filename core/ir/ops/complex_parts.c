/* complex_parts.c: the parts and the conjugate of a complex tensor. PyTorch's views of them are
 * copies here, with their dims in the order of the original's. */
#include "ir/define.h"

static Value *in_own_order(Value *x, Value *(*function)(Value *)) {
    DimOrder order = value_order(x);
    return t_unpermute(function(t_permute(x, &order)), &order);
}

static Value *real(const Call *c) {
    return dtype_is_complex(c->dtype) ? in_own_order(c->x[0], t_real) : c->x[0];
}

static Value *imag(const Call *c) {
    require(c, dtype_is_complex(c->dtype), "needs a complex tensor");
    return in_own_order(c->x[0], t_imag);
}

static Value *mirrored(Value *z) {
    Value *re = t_real(z);
    return t_complex(re, t_neg(t_imag(z)));
}

static Value *conjugate_of(Value *x) {
    return dtype_is_complex(x->dtype) ? in_own_order(x, mirrored) : x;
}

static Value *conjugate(const Call *c) {
    return conjugate_of(c->x[0]);
}

static Value *adjoint(const Call *c) {
    return conjugate_of(T_CALL(c, "mT", c->arg[0]));
}

static Value *matrix_adjoint(const Call *c) {
    require(c, c->x[0]->rank <= 2, "needs a matrix; for a batch of them, use mH");
    return adjoint(c);
}

static Value *negated(const Call *c) {
    return t_cast(in_own_order(t_widen(c->x[0]), t_neg), c->dtype);
}

static Value *resolved(const Call *c) {
    return c->x[0];
}

static Value *make_complex(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    return t_complex(c->x[0], c->x[1]);
}

static Value *side_by_side(Value *z) {
    int last = z->rank;
    Value *re = t_unsqueeze(t_real(z), last);
    return t_cat((Value *[]){re, t_unsqueeze(t_imag(z), last)}, 2, last);
}

static Value *view_as_real(const Call *c) {
    require(c, dtype_is_complex(c->dtype), "needs a complex tensor");
    return in_own_order(c->x[0], side_by_side);
}

static Value *view_as_complex(const Call *c) {
    Value *x = c->x[0];
    require(c, x->rank > 0 && x->shape[x->rank - 1].value == 2, "needs a last dim of size 2");
    Value *re = t_select(x, x->rank - 1, size_of(0)), *im = t_select(x, x->rank - 1, size_of(1));
    DimOrder order = value_order(re);
    re = t_permute(re, &order);
    return t_unpermute(t_complex(re, t_permute(im, &order)), &order);
}

enum { COPIED_VIEW = OP_FALSE_VIEW | OP_OWN_ORDER, VIEW_IF_REAL = OP_VIEW | OP_FALSE_VIEW };

const OpRow complex_parts_ops[] = {
    {"real(Tensor self)", real, VIEW_IF_REAL},
    {"imag(Tensor self)", imag, COPIED_VIEW},
    {"conj(Tensor self)", conjugate, VIEW_IF_REAL},
    {"_conj = conj"},
    {"conj_physical(Tensor self)", conjugate, OP_VIEW},
    {"_conj_physical(Tensor self)", conjugate, OP_ELEMENTWISE},
    {"conj_physical_(Tensor self)", conjugate, OP_ELEMENTWISE},
    {"mH(Tensor self)", adjoint, VIEW_IF_REAL},
    {"adjoint = mH"},
    {"matrix_H(Tensor self)", matrix_adjoint, VIEW_IF_REAL},
    {"_neg_view(Tensor self)", negated, COPIED_VIEW | OP_NO_BOOL},
    {"resolve_conj(Tensor self)", resolved, OP_VIEW},
    {"resolve_neg = resolve_conj"},
    {"complex(Tensor real, Tensor imag)", make_complex, OP_ELEMENTWISE | OP_FLOATS_ONLY},
    {"view_as_real(Tensor self)", view_as_real, COPIED_VIEW | OP_HAS_COPY},
    {"view_as_complex(Tensor self)", view_as_complex, COPIED_VIEW | OP_HAS_COPY | OP_FLOATS_ONLY},
    {"prims.real = real"},
    {"prims.imag = imag"},
    {"prims.conj(Tensor a)", conjugate, VIEW_IF_REAL},
    {0},
};
