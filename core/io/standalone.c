#include "io/standalone.h"

#include "target/builtin/plan.h"
#include <inttypes.h>
#include <math.h>

enum { MOST_ELEMENTS = 1 << 20, NUMBERS_IN_A_LINE = 6 };

static const char driver_text[] = {
#include "core/emit/runtime/standalone.h.inc"
    0};

typedef struct Printer {
    Text *out;
    const Graph *graph;
    Plan plan;
    Device device;
    Arena arena;
    int64_t *slot_bytes; /* -1 for a slot that no buffer has */
} Printer;

static int part_count(DType dtype) {
    return 1 + dtype_is_complex(dtype);
}

static void print_real(Text *out, double real, bool is_f32) {
    if (!isfinite(real)) {
        text_puts(out, isnan(real) ? "NAN" : real > 0 ? "INFINITY" : "-INFINITY");
        return;
    }
    real_print(out, real, is_f32 ? F32 : F64);
    text_puts(out, is_f32 ? "f" : "");
}

static void print_part(Text *out, const Tensor *tensor, int64_t place, int part) {
    Number number = tensor_get(tensor, place);
    if (number.kind > KIND_INT)
        print_real(out, part ? number.im : number.re,
                   tensor->dtype != F64 && tensor->dtype != C128);
    else if (tensor->dtype == U64)
        text_printf(out, "%" PRIu64 "U", (uint64_t)number.integer);
    else if (number.integer == INT64_MIN)
        text_puts(out, "INT64_MIN");
    else
        text_printf(out, "%" PRId64, number.integer);
}

static const PlanBuffer *buffer_at(const Printer *p, int64_t id) {
    return &p->plan.buffers.items[id];
}

static void print_slots(Printer *p) {
    for (int slot = 0; slot < p->plan.buffers.count; slot++)
        p->slot_bytes[slot] = -1;
    VEC_EACH(buffer, p->plan.buffers) {
        int64_t bytes = buffer->count * dtypes[buffer->dtype].bytes;
        if (bytes > p->slot_bytes[buffer->slot])
            p->slot_bytes[buffer->slot] = bytes;
    }
    for (int slot = 0; slot < p->plan.buffers.count; slot++)
        if (p->slot_bytes[slot] >= 0)
            text_printf(p->out, "    void *buffer%d = tg_allocate(%" PRId64 ");\n", slot,
                        p->slot_bytes[slot]);
    text_puts(p->out, "    int32_t none = 0;\n    void *failure = tg_allocate(sizeof none);\n"
                      "    tg_copy(failure, &none, sizeof none);\n");
}

static const Tensor *data_of(const Printer *p, const PlanBuffer *buffer) {
    return p->graph->values.items[buffer->input]->node->input->data.tensor;
}

static void print_input(Printer *p, const PlanBuffer *buffer) {
    const Tensor *data = data_of(p, buffer);
    int parts = part_count(data->dtype);
    text_printf(p->out, "\n    static const %s data%d[] = { // %s", memory_type(data->dtype),
                buffer->input, buffer->name);
    for (int64_t i = 0; i < data->count * parts; i++) {
        text_puts(p->out, i % NUMBERS_IN_A_LINE ? " " : "\n        ");
        if (dtype_is_half(data->dtype))
            text_printf(p->out, "0x%04x", ((const uint16_t *)data->bytes)[i]);
        else if (dtype_is_minifloat(data->dtype))
            text_printf(p->out, "0x%02x", (uint8_t)data->bytes[i]);
        else
            print_part(p->out, data, i / parts, (int)(i % parts));
        text_puts(p->out, ",");
    }
    text_printf(p->out, "\n    };\n    tg_copy(buffer%d, data%d, sizeof data%d);\n", buffer->slot,
                buffer->input, buffer->input);
}

static void print_arguments(Printer *p, const Step *step, const Kernel *kernel) {
    bool is_cuda = p->device == DEVICE_CUDA;
    for (int i = 0; i < step_buffer_count(step); i++) {
        const PlanBuffer *buffer = buffer_at(p, step_buffer(&p->plan, step, i));
        text_printf(p->out, "%stg_pointer(buffer%d)", i ? ", " : "", buffer->slot);
    }
    VEC_EACH(param, kernel->params) {
        text_puts(p->out, is_cuda ? ", " : param->dtype == F64 ? ", {.f64 = " : ", {.i64 = ");
        if (param->dtype == F64)
            print_real(p->out, param->number.re, false);
        else
            text_printf(p->out, "%" PRId64, param->number.integer);
        text_puts(p->out, is_cuda ? "" : "}");
    }
    text_puts(p->out, step->checks.count ? ", tg_pointer(failure)" : "");
}

static void print_launch(Printer *p, const Step *step, const Kernel *kernel) {
    Geometry g = geometry_of(&step->work, 0);
    if (p->device == DEVICE_CUDA)
        text_printf(p->out, "    %s<<<%u, dim3(%u, %u)>>>(", step->kernel, g.grid[0], g.block[0],
                    g.block[1]);
    else
        text_printf(p->out, "    %s((tg_argument[]){", step->kernel);
    print_arguments(p, step, kernel);
    text_puts(p->out, p->device == DEVICE_CUDA ? ");\n" : "});\n");
}

/* Gives an expression for the number in `element`. A minifloat is looked up in a table. */
static const char *print_decoder(Printer *p, DType dtype, int number) {
    if (!dtype_is_minifloat(dtype))
        return dtype_is_half(dtype)
                   ? arena_printf(&p->arena, "tg_read_%s(element)", dtype_name(dtype))
                   : "element";
    text_printf(p->out, "    static const float numbers%d[] = {", number);
    for (unsigned code = 0; code <= UINT8_MAX; code++) {
        text_puts(p->out, code % NUMBERS_IN_A_LINE ? " " : "\n        ");
        print_real(p->out, minifloat_decode(dtype, code), true);
        text_puts(p->out, ",");
    }
    text_puts(p->out, "\n    };\n");
    return arena_printf(&p->arena, "numbers%d[element]", number);
}

/* Without `tolerance`, the bits must be the same. */
static void print_expectation(Printer *p, const char *name, const PlanView *view,
                              const Tensor *expected, const Tensor *tolerance) {
    DType dtype = expected->dtype;
    int parts = part_count(dtype), number = (int)(view - p->plan.views.items);
    int64_t next = 0;
    if (expected->count == 0)
        return;
    text_printf(p->out, "\n    static const tg_expectation expected%d[] = {\n", number);
    WALK(walk, &view->layout, 1) {
        for (int part = 0; part < parts; part++) {
            text_printf(p->out, "        {%" PRId64 ", ", walk.at[0] * parts + part);
            print_part(p->out, expected, next, part);
            text_puts(p->out, dtype == I64 && tensor_get(expected, next).integer != INT64_MIN
                                  ? ".L, "
                              : dtype == U64 ? " + 0.L, "
                                             : ", ");
            print_real(p->out, tolerance ? tensor_get(tolerance, next).re : 0, false);
            text_puts(p->out, "},\n");
        }
        next++;
    }
    text_puts(p->out, "    };\n");
    const char *decoder = print_decoder(p, dtype, number);
    text_printf(p->out, "    TG_EXPECT(\"%s\", %s, %s, buffer%d, expected%d)\n", name,
                memory_type(dtype), decoder, buffer_at(p, view->buffer)->slot, number);
}

static const PlanView *view_of(const Printer *p, const Result *result) {
    bool is_output = result->moment == AS_OUTPUT;
    VEC_EACH(view, p->plan.views)
        if (view->role == (is_output ? VIEW_OUTPUT : VIEW_FINAL) &&
            view->id == (is_output ? result->place : result->value->id))
            return view;
    return NULL;
}

/* An input that nothing should write must stay as it is, unless its memory is reused. */
static bool is_watched(const Printer *p, const PlanView *view) {
    const PlanBuffer *own = buffer_at(p, view->buffer);
    VEC_EACH(other, p->plan.views)
        if (other->role == VIEW_FINAL && buffer_at(p, other->buffer)->slot == own->slot)
            return false;
    return view->role == VIEW_INPUT;
}

static void print_checks(Printer *p, const Recording *truth, const Results *results) {
    VEC_EACH(result, *results) {
        const char *name =
            arena_printf(&p->arena, "%s %s", result->moment == AS_OUTPUT ? "output" : "input",
                         value_name(result->value));
        if (view_of(p, result))
            print_expectation(p, name, view_of(p, result), recording_result(truth, result),
                              result->tolerance);
    }
    VEC_EACH(view, p->plan.views)
        if (is_watched(p, view))
            print_expectation(p,
                              arena_printf(&p->arena, "input %s", buffer_at(p, view->buffer)->name),
                              view, data_of(p, buffer_at(p, view->buffer)), NULL);
    text_puts(p->out, "\n    tg_check_no_failure(failure);\n");
    for (int slot = 0; slot < p->plan.buffers.count; slot++)
        if (p->slot_bytes[slot] >= 0)
            text_printf(p->out, "    tg_check_margins(\"buffer%d\", buffer%d, %" PRId64 ");\n",
                        slot, slot, p->slot_bytes[slot]);
}

static bool check_plan(const Plan *plan, Diag *d) {
    int64_t elements = 0;
    VEC_EACH(step, plan->steps)
        if (step->is_opaque)
            return diag_fail_as(d, FAIL_UNAVAILABLE,
                                "%s is an opaque op, which only PyTorch can run", step->kernel);
    VEC_EACH(view, plan->views)
        elements += view->role == VIEW_OBSERVED ? 0 : layout_count(&view->layout);
    return elements <= MOST_ELEMENTS ||
           diag_fail(d, "a standalone program holds at most %d numbers; `reduce` the graph first",
                     MOST_ELEMENTS);
}

static void print_program(Printer *p, const Program *program, const Recording *truth,
                          const Results *results) {
    bool is_cuda = p->device == DEVICE_CUDA, is_heavy = false;
    VEC_EACH(unit, p->plan.units)
        is_heavy |= unit->is_heavy;
    text_printf(
        p->out,
        "// Exits 1 while the kernels are wrong. Build it with: %s\n#include <math.h>\n\n%s\n%s\n",
        is_cuda    ? "nvcc -std=c++17 -arch=native FILE.cu"
        : is_heavy ? "cc -O2 -fopenmp -ffp-contract=off FILE.c -lm"
                   : "cc -ffp-contract=off FILE.c -lm",
        p->plan.source, driver_text);
    text_puts(p->out, "int main(void) {\n");
    print_slots(p);
    VEC_EACH(buffer, p->plan.buffers)
        if (buffer->input >= 0 && buffer->count > 0)
            print_input(p, buffer);
    text_puts(p->out, "\n");
    VEC_EACH(step, p->plan.steps)
        if (step->work.rows > 0)
            print_launch(p, step, program->kernels.items[step->kernel_id]);
    print_checks(p, truth, results);
    text_puts(p->out,
              "    if (!tg_failures)\n        puts(\"the kernels agree with the reference\");\n"
              "    return tg_failures > 0;\n}\n");
}

bool standalone_print(Text *out, Host *host, Graph *graph, const Target *target,
                      const Recording *truth, const Results *results, Diag *d) {
    LowerOptions options;
    ScopedLowering *lowering = target_lower_options(host, target, &options, d)
                                   ? host_lower(host, graph, &options, d)
                                   : NULL;
    if (!lowering)
        return false;
    Printer p = {out, graph, .device = options.device};
    plan_make(&p.plan, lowering, &(Request){.captures = true});
    p.slot_bytes = ARENA_NEW(&p.arena, int64_t, p.plan.buffers.count);
    if (check_plan(&p.plan, d))
        print_program(&p, lowering->program, truth, results);
    plan_free(&p.plan);
    arena_release(&p.arena);
    return !d->failure;
}
