#include "ref/jobs/view.h"

typedef uint16_t UNALIGNED StoredHalf;
typedef int16_t UNALIGNED StoredI16;
typedef int32_t UNALIGNED StoredI32;
typedef int64_t UNALIGNED StoredI64;
typedef float UNALIGNED StoredF32;

int64_t space_offset(const Space *space, const int64_t *strides, int64_t number) {
    int64_t offset = 0;
    for (int dim = space->rank - 1; dim > 0; dim--) {
        int64_t size = space->shape[dim];
        int64_t outer = (number | size) >> 32 ? number / size : (uint32_t)number / (uint32_t)size;
        offset += (number - outer * size) * strides[dim];
        number = outer;
    }
    return space->rank ? offset + number * strides[0] : 0;
}

IN_LOOPS Cell decoded(DType format, const char *values, int64_t place) {
    int bytes = dtypes[format].bytes;
    if (dtype_is_half(format))
        return real_cell(half_decode(format, ((const StoredHalf *)values)[place]));
    if (format == F32)
        return real_cell(((const StoredF32 *)values)[place]);
    if (bytes == 8) /* an f64 too */
        return integer_cell(((const StoredI64 *)values)[place]);
    if (dtype_is_minifloat(format))
        return real_cell(minifloat_decode(format, (uint8_t)values[place]));
    return integer_cell(wrap_to(format, bytes == 1   ? values[place]
                                        : bytes == 2 ? ((const StoredI16 *)values)[place]
                                                     : ((const StoredI32 *)values)[place]));
}

IN_LOOPS void encode(DType format, char *values, int64_t place, Cell cell) {
    int bytes = dtypes[format].bytes;
    if (dtype_is_half(format))
        ((StoredHalf *)values)[place] = half_encode(format, cell.real);
    else if (format == F32)
        ((StoredF32 *)values)[place] = (float)cell.real;
    else if (bytes == 8)
        ((StoredI64 *)values)[place] = cell.integer;
    else if (dtype_is_minifloat(format))
        values[place] = (char)minifloat_encode(format, cell.real);
    else if (bytes == 1)
        values[place] = (char)cell.integer;
    else if (bytes == 2)
        ((StoredI16 *)values)[place] = (int16_t)cell.integer;
    else
        ((StoredI32 *)values)[place] = (int32_t)cell.integer;
}

OUT_OF_LINE Estimate view_get(const View *view, int64_t place) {
    return MAKE(Estimate){view->values ? decoded(view->format, view->values, place)
                                       : integer_cell(place),
                          view->bounds ? view->bounds[place] : 0};
}

OUT_OF_LINE void view_set(const View *view, int64_t place, Estimate x) {
    encode(view->format, view->values, place, x.value);
    if (view->bounds)
        view->bounds[place] = x.bound;
}

#ifdef __CUDACC_RTC__

void view_load(const Space *space, const View *view, int64_t start, Share share, Block *block) {
    EACH_OWN(i, share)
        block_set(
            block, i,
            view_get(view, start + view->offset + space_offset(space, view->strides, share.first)));
}

void view_store(const Space *space, const View *view, Share share, const Block *block) {
    EACH_OWN(i, share)
        view_set(view, view->offset + space_offset(space, view->strides, share.first),
                 block_get(block, i));
}

#else

/* Elements of a share that lie evenly spaced, along the last dim. */
typedef struct Run {
    int done, count;
    int64_t place, step;
} Run;

IN_LOOPS Run run_from(const Space *space, const View *view, Share share, int done) {
    int64_t number = share.first + done, left = share.count - done;
    int64_t width = space->rank > 1 ? space->shape[space->rank - 1] : 0;
    int64_t in_row = width && left > 0 ? width - number % width : left;
    return (Run){done, (int)(in_row < left ? in_row : left),
                 left > 0 ? view->offset + space_offset(space, view->strides, number) : 0,
                 space->rank ? view->strides[space->rank - 1] : 0};
}

#define EACH_RUN(run, space, view, share)                                                          \
    for (Run run = run_from(space, view, share, 0); (run).count > 0;                               \
         (run) = run_from(space, view, share, (run).done + (run).count))

/* The compiler makes a loop of its own for each constant format, and for steps of 0 and 1. */
IN_LOOPS void load_run(DType format, const char *restrict values, Run run, Cell *restrict cells) {
    for (int i = 0; run.step == 0 && i < run.count; i++)
        cells[i] = decoded(format, values, run.place);
    for (int i = 0; run.step == 1 && i < run.count; i++)
        cells[i] = decoded(format, values, run.place + i);
    for (int i = 0; run.step != 0 && run.step != 1 && i < run.count; i++)
        cells[i] = decoded(format, values, run.place + i * run.step);
}

IN_LOOPS void store_run(DType format, char *restrict values, Run run, const Cell *restrict cells) {
    for (int i = 0; run.step == 1 && i < run.count; i++)
        encode(format, values, run.place + i, cells[i]);
    for (int i = 0; run.step != 1 && i < run.count; i++)
        encode(format, values, run.place + i * run.step, cells[i]);
}

#define IN_FORMAT(format, function, ...)                                                           \
    ((format) == F32                      ? function(F32, __VA_ARGS__)                             \
     : (format) == F64 || (format) == I64 ? function(F64, __VA_ARGS__)                             \
     : (format) == BF16                   ? function(BF16, __VA_ARGS__)                            \
     : (format) == F16                    ? function(F16, __VA_ARGS__)                             \
     : (format) == BOOL                   ? function(BOOL, __VA_ARGS__)                            \
                                          : function(format, __VA_ARGS__))

JOB_FUNCTION void view_load(const Space *space, const View *view, int64_t start, Share share,
                            Block *block) {
    EACH_RUN(run, space, view, share) {
        Run own = {run.done, run.count, start + run.place, run.step};
        if (view->values)
            IN_FORMAT(view->format, load_run, view->values, own, block->values + run.done);
        for (int i = 0; !view->values && i < run.count; i++)
            block->values[run.done + i].integer = own.place + i * own.step;
        if (view->bounds)
            load_run(F64, (const char *)view->bounds, own, (Cell *)block->bounds + run.done);
    }
    if (!view->bounds)
        EACH_OWN(i, share)
            block->bounds[i] = 0;
}

JOB_FUNCTION void view_store(const Space *space, const View *view, Share share,
                             const Block *block) {
    EACH_RUN(run, space, view, share) {
        IN_FORMAT(view->format, store_run, view->values, run, block->values + run.done);
        if (view->bounds)
            store_run(F64, (char *)view->bounds, run, (const Cell *)block->bounds + run.done);
    }
}

#endif
