/* random.c: the random ops. The last result of each is what it draws. */
#include "ir/ops/draw.h"

#include <math.h>

/* What the arguments say of the result: its own size and dtype, or else those of the tensor. */
typedef struct Wanted {
    Shape shape;
    DType dtype;
} Wanted;

static Wanted wanted_of(const Call *c, DType otherwise) {
    int size = param_place(c, "size"), dtype = param_place(c, "dtype");
    Wanted w = {size < 0 ? value_shape(c->x[0]) : shape_arg(c, size),
                size < 0 ? c->dtype : otherwise};
    w.dtype = dtype < 0 ? w.dtype : dtype_arg(c, dtype, w.dtype);
    return w;
}

static Wanted wanted_floats(const Call *c) {
    Wanted w = wanted_of(c, F32);
    require(c, !dtype_is_integral(w.dtype), "cannot draw %s from this distribution",
            dtype_name(w.dtype));
    return w;
}

static Value *finished(const Call *c, const Wanted *w, Value *drawn) {
    int format = param_place(c, "memory_format");
    drawn = t_cast(drawn, w->dtype);
    if (format < 0)
        return drawn;
    DimOrder order = format_arg(c, format, c->x[0], PRESERVE_FORMAT);
    return t_copy_in_order(drawn, &order);
}

static Value *parameter(const Call *c, const char *name, double otherwise, DType dtype) {
    return operand_in(c, arg_named_or(c, name, arg_float(otherwise)), dtype);
}

/* Only a literal can be checked here. */
static void require_between(const Call *c, const char *name, double least, double most) {
    int place = param_place(c, name);
    if (place >= 0 && arg_is_number(c->arg[place]))
        require(c, arg_number(c->arg[place]).re >= least && arg_number(c->arg[place]).re <= most,
                "'%s' is out of range", name);
}

static Value *uniform_part(const Call *c, const Wanted *w, int stream) {
    DType dtype = dtype_part(w->dtype);
    Value *unit = draw_uniform(c, &w->shape, dtype, stream);
    if (param_place(c, "from") < 0)
        return unit;
    Value *low = parameter(c, "from", 0, unit->dtype), *high = parameter(c, "to", 1, unit->dtype);
    return t_add(low, t_mul(unit, t_sub(high, low)));
}

static Value *uniform(const Call *c) {
    Wanted w = wanted_floats(c);
    if (param_place(c, "from") >= 0 && arg_is_number(c->arg[1]))
        require_between(c, "to", arg_number(c->arg[1]).re, dtypes[w.dtype].largest);
    Value *re = uniform_part(c, &w, 0);
    return finished(c, &w, dtype_is_complex(w.dtype) ? t_complex(re, uniform_part(c, &w, 1)) : re);
}

static Value *shifted_normal(const Call *c, const Wanted *w) {
    require_between(c, "std", 0, INFINITY);
    Value *unit = draw_normal(c, &w->shape, w->dtype);
    Value *scaled = t_mul(unit, parameter(c, "std", 1, unit->dtype));
    return t_add(scaled, parameter(c, "mean", 0, unit->dtype));
}

static Value *normal(const Call *c) {
    Wanted w = wanted_floats(c);
    return finished(c, &w, shifted_normal(c, &w));
}

static Value *normal_of_tensors(const Call *c) {
    Value *mean = c->x[0] ? c->x[0] : c->x[1], *deviation = c->x[1] ? c->x[1] : c->x[0];
    Wanted w = {value_shape(mean), mean->dtype};
    Shape other = value_shape(deviation);
    require(c, shape_broadcast(&w.shape, &other, &w.shape), "the shapes do not broadcast");
    Value *drawn = shifted_normal(c, &w);
    if (c->x[1])
        drawn = t_check(drawn, t_gen(t_widen(c->x[1]), 0), "a deviation is negative");
    return finished(c, &w, drawn);
}

static Value *log_normal(const Call *c) {
    require_between(c, "std", 0x1p-1074, INFINITY);
    Wanted w = wanted_floats(c);
    return finished(c, &w, t_exp(shifted_normal(c, &w)));
}

static Value *exponential(const Call *c) {
    require_between(c, "lambd", 0x1p-1074, INFINITY);
    Wanted w = wanted_floats(c);
    return finished(c, &w, t_div(draw_exponential(c, &w.shape, 0), parameter(c, "lambd", 1, F64)));
}

static Value *cauchy(const Call *c) {
    require_between(c, "sigma", 0x1p-1074, INFINITY);
    Wanted w = wanted_floats(c);
    Value *angle = t_muln(t_subn(draw_uniform(c, &w.shape, F64, 0), 0.5), M_PI);
    Value *offset = t_mul(t_unary(P_TAN, angle), parameter(c, "sigma", 1, F64));
    return finished(c, &w, t_add(parameter(c, "median", 0, F64), offset));
}

static Value *geometric(const Call *c) {
    require_between(c, "p", 0x1p-1074, 1 - 0x1p-53);
    Wanted w = wanted_of(c, F32);
    Value *rate = t_neg(t_log1p(t_neg(parameter(c, "p", 0, F64))));
    return finished(c, &w, t_unary(P_CEIL, t_div(draw_exponential(c, &w.shape, 0), rate)));
}

static Value *draw_flags(const Call *c, const Shape *shape, Value *chance) {
    Value *is_valid = t_and(t_gen(chance, 0), t_len(chance, 1));
    chance = t_check(chance, is_valid, "a probability is outside [0, 1]");
    return t_lt(draw_uniform(c, shape, F64, 0), t_expand(chance, shape));
}

/* The variant is the place of the probabilities. */
static Value *bernoulli(const Call *c) {
    require_between(c, "p", 0, 1);
    Wanted w = wanted_of(c, F32);
    return finished(c, &w, draw_flags(c, &w.shape, operand_in(c, c->arg[c->variant], F64)));
}

static Value *integers(const Call *c) {
    Wanted w = wanted_of(c, I64);
    int low = param_place(c, "low");
    Size start = low < 0 ? size_of(0) : c->arg[low].size, end = arg_named(c, "high").size;
    require(c, !dtype_is_complex(w.dtype), "cannot draw %s", dtype_name(w.dtype));
    require_fits(c, arg_size(start), w.dtype);
    require_fits(c, arg_size(size_offset(end, -1)), w.dtype);
    return finished(c, &w, draw_integers(c, &w.shape, start, end));
}

/* Without an end, it goes as far as the dtype counts without gaps. */
static Value *integers_like(const Call *c) {
    Wanted w = wanted_of(c, I64);
    const DTypeInfo *info = &dtypes[w.dtype];
    int64_t most = dtype_is_float(w.dtype) ? (int64_t)1 << info->precision : info->max;
    int from = param_place(c, "from"), to = param_place(c, "to");
    Size end = to >= 0 && is_given(c, to) ? c->arg[to].size : size_offset(size_of(most), 1);
    return finished(c, &w,
                    draw_integers(c, &w.shape, from < 0 ? size_of(0) : c->arg[from].size, end));
}

static Value *permutation(const Call *c) {
    Shape shape = SHAPE(c->arg[0].size);
    return t_cast(t_argsort(draw_bits(c, &shape, 0), 0, false), dtype_arg(c, 1, I64));
}

/* Each category runs a race that takes an exponential time, and the first to finish are drawn. */
static Value *multinomial(const Call *c) {
    Value *weights = t_cast(c->x[0], F64);
    int last = weights->rank - 1;
    require(c, last == 0 || last == 1, "needs a vector of weights, or a batch of them");
    Size count = c->arg[1].size;
    bool replaces = c->arg[2].flag;
    require(c, count.value > 0 && (replaces || count.value <= weights->shape[last].value),
            "cannot draw that many samples");
    Value *is_valid = t_and(t_gen(weights, 0), t_ltn(weights, INFINITY));
    is_valid = t_and(is_valid, t_gtn(t_reduce(weights, P_ADD, 1U << last), 0));
    weights = t_check(weights, is_valid, "the weights must be finite, at least 0, and not all 0");
    if (replaces)
        weights = t_unsqueeze(weights, last);
    Shape shape = value_shape(weights);
    shape.dim[last] = replaces ? count : shape.dim[last];
    Value *speeds = t_div(weights, draw_exponential(c, &shape, 0));
    if (replaces)
        return t_squeeze(t_argmax(speeds, last + 1), 2U << last);
    return t_narrow(t_argsort(speeds, last, true), last, size_of(0), count);
}

/* The variant is true when the mask is a result too. */
static Value *dropout(const Call *c) {
    require_between(c, "p", 0, 1);
    Shape shape = value_shape(c->x[0]);
    bool is_training = !is_given(c, 2) || c->arg[2].flag;
    if (!c->variant && (!is_training || arg_is(c->arg[1], 0)))
        return c->x[0];
    Value *kept_share = t_one_minus(operand_in(c, is_training ? c->arg[1] : arg_int(0), F64));
    Value *mask = draw_flags(c, &shape, kept_share), *x = t_widen(c->x[0]);
    Value *scale = t_where(t_eqn(kept_share, 0), kept_share, t_reciprocal(kept_share));
    Value *factor = t_mul(t_cast(mask, x->dtype), t_may_round(t_cast(scale, x->dtype), c->dtype));
    yield(c, t_cast(t_any_zero(t_mul(x, factor)), c->dtype));
    return c->variant ? mask : NULL;
}

/* The variant is the rank. */
static Value *seeds(const Call *c) {
    Shape shape = c->variant ? SHAPE(c->arg[0].size) : (Shape){0};
    return draw_integers(c, &shape, size_of(0), size_of(INT64_MAX));
}

static Value *look_up_seed(const Call *c) {
    return T_CALL(c, "select", c->arg[0], arg_int(0), c->arg[1]);
}

static Value *from_seed(const Call *c) {
    return choice_arg(c, 2, "rand|randn") == 0 ? uniform(c) : normal(c);
}

#define TYPED "*, DType? dtype=none)"
#define LIKE "*, DType? dtype=none, Format? memory_format=none)"

enum {
    NEW = OP_RANDOM,
    ALIKE = OP_RANDOM | OP_OWN_ORDER,
    FILLS = OP_RANDOM | OP_KEEPS_ORDER,
    FILLS_FLOATS = FILLS | OP_IN_PLACE | OP_FLOATS_ONLY,
    FILLS_REALS = FILLS | OP_IN_PLACE | OP_NO_COMPLEX,
    OF_TENSORS = OP_RANDOM | OP_FLOATS_ONLY,
};

const OpRow random_ops[] = {
    {"rand(int[] size, " TYPED, uniform, NEW},
    {"rand_like(Tensor self, " LIKE, uniform, ALIKE},
    {"uniform(Tensor self, float from=0, float to=1)", uniform, FILLS | OP_IN_PLACE},
    {"randn(int[] size, " TYPED, normal, NEW},
    {"randn_like(Tensor self, " LIKE, normal, ALIKE},
    {"normal_functional(Tensor self, float mean=0, float std=1)", normal, FILLS},
    {"normal_(Tensor self, float mean=0, float std=1)", normal, FILLS},
    {"normal.Tensor_float(Tensor mean, float std=1)", normal_of_tensors, OF_TENSORS},
    {"normal.float_Tensor(float mean, Tensor std)", normal_of_tensors, OF_TENSORS},
    {"normal.Tensor_Tensor(Tensor mean, Tensor std)", normal_of_tensors, OF_TENSORS},
    {"normal.float_float(float mean, float std, int[] size, " TYPED, normal, NEW},
    {"log_normal(Tensor self, float mean=1, float std=2)", log_normal, FILLS_FLOATS},
    {"exponential(Tensor self, float lambd=1)", exponential, FILLS_FLOATS},
    {"cauchy(Tensor self, float median=0, float sigma=1)", cauchy, FILLS_FLOATS},
    {"geometric(Tensor self, float p)", geometric, FILLS_REALS | OP_NO_BOOL},
    {"bernoulli(Tensor self)", bernoulli, OF_TENSORS, 0},
    {"bernoulli.p(Tensor self, float p)", bernoulli, FILLS | OP_NO_COMPLEX, 1},
    {"bernoulli_.float(Tensor self, float p=0.5)", bernoulli, FILLS | OP_NO_COMPLEX, 1},
    {"bernoulli.Tensor(Tensor self, Tensor p)", bernoulli, FILLS_REALS, 1},
    {"randint(int high, int[] size, *, DType? dtype=i64)", integers, NEW},
    {"randint.low(int low, int high, int[] size, *, DType? dtype=i64)", integers, NEW},
    {"randint_like(Tensor self, int high, " LIKE, integers, ALIKE},
    {"randint_like.low_dtype(Tensor self, int low, int high, " LIKE, integers, ALIKE},
    {"random(Tensor self)", integers_like, FILLS_REALS},
    {"random.to(Tensor self, int to)", integers_like, FILLS_REALS},
    {"random.from(Tensor self, int from, int? to)", integers_like, FILLS_REALS},
    {"randperm(int n, *, DType? dtype=i64)", permutation, NEW},
    {"multinomial(Tensor self, int num_samples, bool replacement=false)", multinomial, OF_TENSORS},
    {"native_dropout(Tensor input, float p, bool? train)", dropout, FILLS | OP_NO_BOOL | OP_NO_INT,
     true},
    {"dropout(Tensor input, float p, bool train)", dropout, OP_RANDOM | OP_VIEW | OP_FLOATS_ONLY,
     false},
    {"prims.inductor_seed()", seeds, NEW, 0},
    {"prims.inductor_seeds(int count)", seeds, NEW, 1},
    {"prims.inductor_lookup_seed(Tensor seeds, int index)", look_up_seed},
    {"prims.inductor_random(int[] size, Tensor seed, str mode, *, DType? align_dtype=none)",
     from_seed, NEW},
    {"prims.inductor_randint(int low, int high, int[] size, Tensor seed)", integers, NEW},
    {0},
};
