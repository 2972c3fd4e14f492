/* interp.c: the backend that interprets loop nests, checking every load and store. */
#include "ref/cell.h"
#include "target/builtin/execute.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What the executor holds as an address. */
typedef struct Memory {
    char *bytes;
    uint8_t *is_written; /* by byte, though only the first of each element is looked at */
} Memory;

typedef struct Machine {
    Execution *x;
    const Kernel *kernel;
    Word *arguments;
    Memory *failure;
    Cell *cells; /* by instruction id */
    Cell **kept; /* the same: its value at each place of the row, if a later loop recalls it */
    int64_t place;
} Machine;

static bool load(Execution *x) {
    (void)x;
    return true;
}

static void unload(Execution *x) {
    (void)x;
}

static void release(Execution *x, void *address, size_t bytes) {
    (void)x;
    (void)bytes;
    Memory *memory = address;
    free(memory->bytes);
    free(memory->is_written);
    free(memory);
}

static bool allocate(Execution *x, size_t bytes, void **address) {
    Memory *memory = *address = mem_alloc(sizeof *memory);
    *memory = (Memory){mem_try_alloc(bytes, 1), mem_try_alloc(bytes, 1)};
    if (!memory->bytes || !memory->is_written)
        return diag_fail(x->diag, "not enough memory for a buffer of %zu bytes", bytes);
    memset(memory->bytes, 0xff, bytes);
    return true;
}

static bool upload(Execution *x, void *address, const void *from, size_t bytes) {
    Memory *memory = address;
    memset(memory->is_written, 1, bytes);
    return host_upload(x, memory->bytes, from, bytes);
}

static bool download(Execution *x, void *to, const void *address, size_t bytes) {
    return host_download(x, to, ((const Memory *)address)->bytes, bytes);
}

static int64_t evaluate_index(const Machine *m, Index index) {
    int64_t sum = index.offset.value;
    for (int i = 0; i < index.count; i++)
        sum += m->cells[index.terms[i].atom->id].integer * index.terms[i].factor.value;
    return sum;
}

static Memory *memory_of(const Machine *m, int buffer) {
    int place = buffer_place(&m->kernel->reads, buffer);
    if (place < 0)
        place = m->kernel->reads.count + buffer_place(&m->kernel->writes, buffer);
    return m->arguments[place].address;
}

/* NULL, after reporting a crash, when the access is not allowed. */
static char *element(const Machine *m, int buffer, int64_t index, bool is_write) {
    const PlanBuffer *planned = &m->x->plan->buffers.items[buffer];
    Memory *memory = memory_of(m, buffer);
    bool is_inside = index >= 0 && index < planned->count * dtype_parts(planned->dtype);
    int64_t at = is_inside ? index * dtypes[dtype_part(planned->dtype)].bytes : 0;
    if (is_inside && (is_write || memory->is_written[at])) {
        memory->is_written[at] = true;
        return memory->bytes + at;
    }
    char detail[256];
    snprintf(detail, sizeof detail, "element %" PRId64 " of '%s', which has %" PRId64, index,
             value_name(m->x->program->buffers.items[buffer].value), planned->count);
    execution_crash(m->x, is_inside ? "uninitialised read" : "access out of bounds", detail);
    return NULL;
}

static Cell apply(Prim prim, DType dtype, Cell a, Cell b) {
    Cell result = scalar_apply(prim, dtype, a, b);
    return dtype == F32 && !prim_gives_truth(prim) ? (Cell){.real = (float)result.real} : result;
}

static void fail_check(const Machine *m, const Instr *instr) {
    int32_t number = instr->check + 1;
    memcpy(m->failure->bytes, &number, sizeof number);
}

static bool key_follows(Number a, Number b, bool is_descending) {
    if (isnan(a.re) || isnan(b.re))
        return !isnan(a.re) != !isnan(b.re) && !!isnan(a.re) != is_descending;
    if (a.kind <= KIND_INT && a.re == b.re)
        return is_descending ? a.integer < b.integer : a.integer > b.integer;
    return is_descending ? a.re < b.re : a.re > b.re;
}

typedef struct Keyed {
    Number key;
    int64_t place;
} Keyed;

static int compare_keyed(const void *first, const void *second, void *instr) {
    const Keyed *a = first, *b = second;
    bool down = ((const Instr *)instr)->keys.is_descending;
    int order = key_follows(a->key, b->key, down) - key_follows(b->key, a->key, down);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static bool sort_row(const Machine *m, const Instr *instr) {
    int64_t count = instr->size.value, first = evaluate_index(m, instr->keys.index);
    Keyed *row = mem_alloc((size_t)count * sizeof *row);
    char *at = (char *)row;
    for (int64_t i = 0; at && i < count; i++)
        if ((at = element(m, instr->keys.buffer, first + i * instr->keys.step.value, false)))
            row[i] = (Keyed){number_load(instr->keys.dtype, at), i};
    qsort_r(row, (size_t)count, sizeof *row, compare_keyed, (void *)instr);
    first = evaluate_index(m, instr->index);
    for (int64_t i = 0; at && i < count; i++)
        if ((at = element(m, instr->buffer, first + i * instr->keys.result_step.value, true)))
            number_store(I64, at, number_int(row[i].place));
    free(row);
    return at != NULL;
}

static bool run_loops(Machine *m, const Block *variables, int depth, const Block *body);

static bool access_memory(Machine *m, const Instr *instr, Cell stored) {
    char *at = element(m, instr->buffer, evaluate_index(m, instr->index), instr->kind == I_STORE);
    if (at && instr->kind == I_STORE)
        number_store(instr->dtype, at, cell_number(stored, instr->dtype));
    else if (at)
        m->cells[instr->id] = cell_of(number_load(instr->dtype, at));
    return at != NULL;
}

static int64_t index_value(const Machine *m, const Instr *instr) {
    int64_t index = evaluate_index(m, instr->index), size = instr->size.value;
    if (instr->kind == I_CLAMP)
        return index < 0 ? 0 : index >= size ? size - 1 : index;
    return instr->kind == I_QUOTIENT    ? index / size
           : instr->kind == I_REMAINDER ? index % size
                                        : index;
}

static bool run_instr(Machine *m, const Instr *instr) {
    Cell in[3] = {0}, *result = &m->cells[instr->id];
    for (int i = 0; i < 3 && instr->in[i]; i++)
        in[i] = m->cells[instr->in[i]->id];
    DType from = instr->in[0] ? instr->in[0]->dtype : instr->dtype;
    switch (instr->kind) {
    case I_CONSTANT:
    case I_SCALAR:
    case I_ACCUMULATOR:
        *result = cell_of(instr->number);
        return true;
    case I_LOAD:
    case I_STORE:
        return access_memory(m, instr, in[0]);
    case I_APPLY:
    case I_ACCUMULATE:
        m->cells[instr->kind == I_APPLY ? instr->id : instr->in[0]->id] =
            apply(instr->prim, from, in[0], in[1]);
        return true;
    case I_CAST:
    case I_TOTAL:
        *result = cell_of(number_cast(cell_number(in[0], from), instr->dtype));
        return true;
    case I_SELECT:
        *result = in[0].integer ? in[1] : in[2];
        return true;
    case I_BOUND:
    case I_CHECK:
        *result = in[0];
        if (instr->kind == I_CHECK ? !in[0].integer
                                   : in[0].integer < 0 || in[0].integer >= instr->size.value) {
            fail_check(m, instr);
            result->integer = 0;
        }
        return true;
    case I_SORT:
        return sort_row(m, instr);
    case I_RECALL:
        *result = m->kept[instr->kept->id][m->place];
        return true;
    case I_LOOP:
        m->place = 0;
        return run_loops(m, &m->kernel->nest->inner, 0, &instr->body);
    default:
        result->integer = index_value(m, instr);
        return true;
    }
}

static bool run_loops(Machine *m, const Block *variables, int depth, const Block *body) {
    if (depth == variables->count) {
        VEC_EACH(instr, *body) {
            if (!run_instr(m, *instr))
                return false;
            if ((*instr)->is_kept)
                m->kept[(*instr)->id][m->place] = m->cells[(*instr)->id];
        }
        m->place++;
        return true;
    }
    const Instr *variable = variables->items[depth];
    for (int64_t i = 0; i < variable->size.value; i++) {
        m->cells[variable->id].integer = i;
        if (!run_loops(m, variables, depth + 1, body))
            return false;
    }
    return true;
}

/* What a dead buffer left in reused memory does not count as written. */
static void forget_old_contents(const Machine *m) {
    VEC_EACH(write, m->kernel->writes) {
        const Buffer *buffer = &m->x->program->buffers.items[*write];
        if (buffer->first_writer == m->kernel->id)
            memset(memory_of(m, *write)->is_written, 0, (size_t)buffer_bytes(buffer));
    }
}

static bool launch(Execution *x, Word *arguments, int count) {
    const Kernel *kernel = x->program->kernels.items[x->step->kernel_id];
    const Block *all = &kernel->nest->all;
    ScopedArena arena = {0};
    Machine m = {x,
                 kernel,
                 arguments,
                 arguments[count - 1].address,
                 ARENA_NEW(&arena, Cell, all->count),
                 ARENA_NEW(&arena, Cell *, all->count)};
    VEC_EACH(instr, *all)
        if ((*instr)->is_kept)
            m.kept[(*instr)->id] =
                ARENA_NEW(&arena, Cell, block_trip_count(&kernel->nest->inner).value);
    forget_old_contents(&m);
    return run_loops(&m, &kernel->nest->rows, 0, &kernel->nest->body);
}

const Backend interp_backend = {load, unload, allocate, release, upload, download, launch};
