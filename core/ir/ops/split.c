/* split.c: cutting a tensor into a list of views. */
#include "ir/ops/view_args.h"

#include <inttypes.h>

static void require_few(const Call *c, int64_t count) {
    const int64_t most_results = 100000;
    require(c, count <= most_results, "gives more than %" PRId64 " results", most_results);
}

static Value *yield_pieces(const Call *c, int dim, Size piece, int64_t count) {
    require_few(c, count);
    for (int64_t i = 0; i < count; i++) {
        Size start = size_mul(piece, size_of(i)), rest = size_sub(c->x[0]->shape[dim], start);
        yield(c, t_narrow(c->x[0], dim, start, size_less(rest, piece) ? rest : piece));
    }
    return NULL;
}

static int64_t count_of_pieces(Size size, Size piece) {
    return size_fixed(size_floordiv(size_offset(size, -1), piece)) + 1;
}

static Value *split(const Call *c) {
    int dim = existing_dim(c, 2);
    Size size = c->x[0]->shape[dim], piece = c->arg[1].size;
    require(c, piece.value > 0 || (piece.value == 0 && size.value == 0),
            "split_size must be positive");
    return yield_pieces(c, dim, piece, size.value ? count_of_pieces(size, piece) : 1);
}

static Value *chunk(const Call *c) {
    int dim = existing_dim(c, 2);
    require(c, int_arg(c, 1) > 0, "chunks must be positive");
    Size size = c->x[0]->shape[dim], chunks = c->arg[1].size;
    Size piece = size_floordiv(size_add(size, size_offset(chunks, -1)), chunks);
    return yield_pieces(c, dim, piece, size.value ? count_of_pieces(size, piece) : chunks.value);
}

static Value *split_with_sizes(const Call *c) {
    int dim = existing_dim(c, 2);
    Size total = size_of(0), start = size_of(0);
    for (int i = 0; i < c->arg[1].count; i++)
        total = size_add(total, c->arg[1].items[i].size);
    require(c, total.value == c->x[0]->shape[dim].value,
            "the sizes add up to %" PRId64 ", but the dim has %" PRId64, total.value,
            c->x[0]->shape[dim].value);
    for (int i = 0; i < c->arg[1].count; i++) {
        yield(c, t_narrow(c->x[0], dim, start, c->arg[1].items[i].size));
        start = size_add(start, c->arg[1].items[i].size);
    }
    return NULL;
}

static Value *unbind(const Call *c) {
    int dim = existing_dim(c, 1);
    yield_pieces(c, dim, size_of(1), size_fixed(c->x[0]->shape[dim]));
    VEC_EACH(piece, *c->results)
        *piece = t_squeeze(*piece, 1U << dim);
    return NULL;
}

/* The first few are longer by one, where the dim does not divide evenly. */
static Value *into_sections(const Call *c, int dim) {
    int64_t count = int_arg(c, 1);
    require(c, count > 0, "sections must be positive");
    require_few(c, count);
    Size size = c->x[0]->shape[dim], start = size_of(0);
    Size least = size_floordiv(size, size_of(count)), spare = size_mod(size, size_of(count));
    for (int64_t i = 0; i < count; i++) {
        Size length = size_offset(least, size_less(size_of(i), spare));
        yield(c, t_narrow(c->x[0], dim, start, length));
        start = size_add(start, length);
    }
    return NULL;
}

static Value *at_indices(const Call *c, int dim) {
    Arg start = ARG_NOTHING;
    for (int i = 0; i < c->arg[1].count; i++) {
        yield(c, T_CALL(c, "slice", c->arg[0], arg_int(dim), start, c->arg[1].items[i]));
        start = c->arg[1].items[i];
    }
    return T_CALL(c, "slice", c->arg[0], arg_int(dim), start);
}

static Value *tensor_split(const Call *c) {
    int dim = existing_dim(c, 2);
    return c->arg[1].kind == ARG_LIST ? at_indices(c, dim) : into_sections(c, dim);
}

enum { VERTICAL, HORIZONTAL, IN_DEPTH }; /* the dim, but that a vector is horizontal too */

static Value *split_by_direction(const Call *c) {
    int least_rank = c->variant == HORIZONTAL ? 1 : c->variant == VERTICAL ? 2 : 3;
    require(c, c->x[0]->rank >= least_rank, "needs rank %d or more", least_rank);
    int dim = c->x[0]->rank == 1 ? 0 : c->variant;
    if (c->arg[1].kind == ARG_LIST)
        return at_indices(c, dim);
    require(c, int_arg(c, 1) > 0 && c->x[0]->shape[dim].value % int_arg(c, 1) == 0,
            "sections must divide the size of dim %d", dim);
    return into_sections(c, dim);
}

#define SECTIONS ".int(Tensor self, int sections)"
#define INDICES ".array(Tensor self, int[] indices)"

enum { VIEWS = OP_VIEW | OP_GIVES_LIST };

const OpRow split_ops[] = {
    {"split.Tensor(Tensor self, int split_size, int dim=0)", split, VIEWS | OP_HAS_COPY},
    {"split.sizes(Tensor self, int[] split_size, int dim=0)", split_with_sizes, VIEWS},
    {"split_with_sizes(Tensor self, int[] split_sizes, int dim=0)", split_with_sizes,
     VIEWS | OP_HAS_COPY},
    {"chunk(Tensor self, int chunks, int dim=0)", chunk, VIEWS},
    {"unbind.int(Tensor self, int dim=0)", unbind, VIEWS | OP_HAS_COPY},
    {"unsafe_split.Tensor(Tensor self, int split_size, int dim=0)", split, VIEWS},
    {"unsafe_split_with_sizes = split_with_sizes"},
    {"unsafe_chunk = chunk"},
    {"tensor_split.sections(Tensor self, int sections, int dim=0)", tensor_split, VIEWS},
    {"tensor_split.indices(Tensor self, int[] indices, int dim=0)", tensor_split, VIEWS},
    {"vsplit" SECTIONS, split_by_direction, VIEWS, VERTICAL},
    {"vsplit" INDICES, split_by_direction, VIEWS, VERTICAL},
    {"hsplit" SECTIONS, split_by_direction, VIEWS, HORIZONTAL},
    {"hsplit" INDICES, split_by_direction, VIEWS, HORIZONTAL},
    {"dsplit" SECTIONS, split_by_direction, VIEWS, IN_DEPTH},
    {"dsplit" INDICES, split_by_direction, VIEWS, IN_DEPTH},
    {0},
};
