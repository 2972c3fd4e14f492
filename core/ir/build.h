/* build.h: the words in which ops are defined. Each t_NAME appends primitives to the graph of its
 * operand and returns the result, or the operand itself where there is nothing to do. All throw.
 * Dims are already in range, and operands already of one dtype. */
#pragma once
#include "ir/prim.h"

/* Constants. */
Value *t_const(Graph *graph, Arg number, DType dtype);         /* rank 0 */
Value *t_number(const Value *like, double number);             /* rank 0, of its dtype */
Value *t_size(const Value *like, Size size);                   /* rank 0, of its dtype */
Value *t_iota(Graph *graph, Size length);                      /* i64 */
Value *t_positions(Graph *graph, const Shape *shape, int dim); /* each element's index in dim */
/* The size that an integer of rank 0 is known to equal, without looking at data. */
bool t_known_size(const Value *x, Size *size);

/* Element by element. Casts, where, and the arithmetic in complex.c take complex operands too. */
Value *t_unary(Prim prim, Value *x);
Value *t_binary(Prim prim, Value *a, Value *b);
Value *t_cast(Value *x, DType dtype);
Value *t_widen(Value *x); /* f16 and bf16 to f32 */
/* Notes that some of PyTorch's kernels round this step to `dtype`, if that is f16 or bf16. */
Value *t_may_round(Value *x, DType dtype);
/* These too change no value, and only tell the reference what a correct target may give. */
Value *t_may_err(Value *x, double ulps);         /* for a function that libraries approximate */
Value *t_any_zero(Value *x);                     /* a zero may have either sign */
Value *t_open_where(Value *condition, Value *x); /* there, PyTorch promises nothing */
Value *t_where(Value *condition, Value *a, Value *b);
Value *t_check(Value *x, Value *holds, const char *otherwise); /* x, or a run-time error */
Value *t_is_nan(Value *x);
Value *t_complex(Value *re, Value *im);
Value *t_real(Value *x);
Value *t_imag(Value *x);
Value *complex_unary(Prim prim, Value *x);
Value *complex_binary(Prim prim, Value *a, Value *b);

#define UNARY_WORD(word, prim)                                                                     \
    static inline Value *t_##word(Value *x) {                                                      \
        return t_unary(prim, x);                                                                   \
    }
/* t_mul(a, b) takes two values, and t_muln(a, 0.5) a value and a number. */
#define BINARY_WORD(word, prim, first, second)                                                     \
    static inline Value *t_##word(Value *a, Value *b) {                                            \
        return t_binary(prim, first, second);                                                      \
    }                                                                                              \
    static inline Value *t_##word##n(Value *a, double number) {                                    \
        return t_##word(a, t_number(a, number));                                                   \
    }
UNARY_WORD(neg, P_NEG)
UNARY_WORD(abs, P_ABS)
UNARY_WORD(not, P_NOT)
UNARY_WORD(floor, P_FLOOR)
UNARY_WORD(sqrt, P_SQRT)
UNARY_WORD(exp, P_EXP)
UNARY_WORD(log, P_LOG)
UNARY_WORD(log1p, P_LOG1P)
UNARY_WORD(tanh, P_TANH)
BINARY_WORD(add, P_ADD, a, b)
BINARY_WORD(sub, P_SUB, a, b)
BINARY_WORD(mul, P_MUL, a, b)
BINARY_WORD(div, P_DIV, a, b)
BINARY_WORD(max, P_MAX, a, b)
BINARY_WORD(min, P_MIN, a, b)
BINARY_WORD(and, P_AND, a, b)
BINARY_WORD(or, P_OR, a, b)
BINARY_WORD(eq, P_EQ, a, b)
BINARY_WORD(lt, P_LT, a, b)
BINARY_WORD(le, P_LE, a, b)
BINARY_WORD(gt, P_LT, b, a)
BINARY_WORD(ge, P_LE, b, a)

static inline Value *t_reciprocal(Value *x) {
    return t_div(t_number(x, 1), x);
}
static inline Value *t_one_minus(Value *x) {
    return t_sub(t_number(x, 1), x);
}
static inline Value *t_square(Value *x) {
    return t_mul(x, x);
}

/* Views. A ViewMap says which element of the operand each element of the result is:
 * index[from] = start[from] + the sum over `to` of step[to][from] * result_index[to]. */
typedef struct ViewMap {
    Shape shape;
    Size start[MAX_RANK], step[MAX_RANK][MAX_RANK];
} ViewMap;

/* Appends a result dim that walks the operand's dim `from` (-1: none) by `step`. */
void view_add_dim(Graph *graph, ViewMap *map, Size size, int from, Size step);
Value *t_view(Value *x, const ViewMap *map);
Value *t_permute(Value *x, const DimOrder *order);   /* result dim i is x's dim order[i] */
Value *t_unpermute(Value *x, const DimOrder *order); /* the inverse */
Value *t_transpose(Value *x, int a, int b);
Value *t_move_dim(Value *x, int from, int to);
Value *t_expand(Value *x, const Shape *shape);
Value *t_slice(Value *x, int dim, Size start, Size length, Size step);
Value *t_narrow(Value *x, int dim, Size start, Size length);
Value *t_select(Value *x, int dim, Size index);
Value *t_unsqueeze(Value *x, int dim);
Value *t_along_channels(Value *vector,
                        int rank); /* so that it broadcasts along dim 1 of that rank */
/* Appends dims of size 1, so that x broadcasts against a tensor with `count` more dims behind. */
Value *t_append_dims(Value *x, int count);
Value *t_squeeze(Value *x, DimSet dims);
Value *t_strided(Value *flat, const Shape *shape, const Size *strides, Size offset);
Value *t_reshape(Value *x, const Shape *shape); /* copies where it must */
Value *t_expand_as(Value *x, const Value *like);
Value *t_reshape_as(Value *x, const Value *like);
Value *t_flatten(Value *x);
Value *t_storage(Value *x); /* all the memory under x, as rank 1 */
Value *t_copy(Value *x);    /* new and row-major */
Value *t_copy_in_order(Value *x, const DimOrder *order);
Value *t_as_scalar(Value *x);
Value *t_as_tensor(Value *x);

/* The rest. Reductions keep their dims, with size 1. */
Value *t_cat(Value *const *parts, int count, int dim);
Value *t_pad(Value *x, int dim, Size before, Size after, Value *fill); /* a negative pad cuts */
Value *t_addresses(const Value *x); /* of its shape: each element's place in row-major order */
Value *t_take_along(Value *x, Value *index, int dim); /* as torch.gather */
Value *t_gather(Value *x, Value *const *indices);     /* one index tensor per dim of x */
/* A copy of x with `source` combined in, in row-major order. Two source elements may aim at one
 * place only if they differ in no dim but the `colliding` ones. */
Value *t_scatter(Value *x, Value *const *indices, Value *source, Prim combine, DimSet colliding);
Value *t_reduce(Value *x, Prim combine, DimSet dims);
Value *t_sum_away(Value *x, DimSet dims); /* this one drops them */
Value *t_mean(Value *x, DimSet dims);
Value *t_argmax(Value *x, int dim); /* the first largest; NaN is largest */
Value *t_scan(Value *x, Prim combine, int dim);
Value *t_argsort(Value *x, int dim, bool descending); /* stable; NaN is largest */
Value *t_matmul(Value *a, Value *b);                  /* f16 and bf16 give f32 */

/* Appends one primitive, copying the arguments. */
Value *t_prim(Graph *graph, Prim prim, const Arg *args);
#define T_PRIM(graph, prim, ...) t_prim(graph, prim, (const Arg[]){__VA_ARGS__})
