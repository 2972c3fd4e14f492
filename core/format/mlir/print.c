/* print.c: a graph as one function, @main. */
#include "format/mlir/printer.h"

#include "ir/parameters.h"
#include <inttypes.h>

enum { MOST_SEEDED_IN_FULL = 1 << 16 };

static bool is_argument(const Printer *p, const Value *parameter) {
    return parameter->node->input->role != ROLE_CONST &&
           !(parameter->is_scalar && p->purpose == MLIR_TO_RUN);
}

static void print_header(Printer *p, const ValueList *parameters) {
    const char *separator = "";
    text_puts(p->out, "func.func @main(");
    VEC_EACH(parameter, *parameters) {
        if (!is_argument(p, *parameter))
            continue;
        text_printf(p->out, "%s%%%s: %s", separator, (*parameter)->name,
                    printer_type(p, *parameter));
        printer_note_sizes(p, *parameter);
        separator = ", ";
    }
    text_puts(p->out, ") -> (");
    VEC_EACH(output, p->graph->outputs)
        text_printf(p->out, "%s%s", output == p->graph->outputs.items ? "" : ", ",
                    printer_type(p, *output));
    text_puts(p->out, ") {\n");
}

static bool is_generated(const Value *value) {
    return value->node->input->data.kind >= DATA_ARANGE;
}

/* Large seeded data most likely stands for data that a report has left out. */
static bool is_elided(const Printer *p, const Value *value) {
    return p->purpose == MLIR_TO_KEEP && is_generated(value) &&
           value_count(value).value > MOST_SEEDED_IN_FULL;
}

static void print_constant(Printer *p, const Value *value, const Tensor *data) {
    text_printf(p->out, "  %%%s = torch.", value->name);
    if (value->is_scalar) {
        text_printf(p->out, "constant%s ", printer_type(p, value) + sizeof "!torch" - 1);
        printer_number(p->out, tensor_get(data, 0), value->dtype);
    } else {
        text_puts(p->out, is_elided(p, value) ? "vtensor.literal(dense_resource<__elided__> "
                                              : "vtensor.literal(");
        printer_dense(p->out, data, !is_elided(p, value));
        text_printf(p->out, ") : %s", printer_type(p, value));
    }
    text_puts(p->out, "\n");
}

static void print_record(Text *out, const Value *value, const Tensor *data) {
    const Data *own = &value->node->input->data;
    text_printf(out, "// tgdb.input %%%s ", value->name);
    if (is_generated(value))
        text_printf(out, "%s<%" PRId64, data_generator_names[own->kind], own->seed);
    if (own->kind == DATA_RANDINT)
        text_printf(out, ", %" PRId64 ", %" PRId64, own->low, own->high);
    text_puts(out, is_generated(value) ? "> " : "");
    printer_dense(out, data, !is_generated(value));
    text_puts(out, "\n");
}

static void print_data(Printer *p, const ValueList *parameters, Text *records) {
    VEC_EACH(parameter, *parameters) {
        bool is_given = is_argument(p, *parameter);
        ScopedTensor *data =
            is_given && p->purpose == MLIR_TO_RUN ? NULL : parameter_data(*parameter, p->diag);
        if (data && (is_given || is_elided(p, *parameter)))
            print_record(records, *parameter, data);
        if (data && !is_given)
            print_constant(p, *parameter, data);
    }
}

static void print_return(Printer *p) {
    ScopedText names = {0}, types = {0};
    VEC_EACH(output, p->graph->outputs) {
        Operand operand = printer_operand(p, arg_value(*output), NULL);
        text_printf(&names, "%s %s", names.length ? "," : "", operand.name);
        text_printf(&types, "%s %s", types.length ? "," : " :", operand.type);
    }
    text_printf(p->out, "  return%s%s\n}\n", text_str(&names), text_str(&types));
}

bool mlir_print(Text *out, const Graph *graph, MlirPurpose purpose, Diag *d) {
    VEC_EACH(value, graph->values)
        if (!dtypes[(*value)->dtype].mlir_name)
            return diag_fail_as(d, FAIL_UNAVAILABLE, "MLIR has no type for %s",
                                dtype_name((*value)->dtype));
    Printer p = {out, graph, purpose, d};
    ScopedText records = {0};
    ValueList parameters = graph_parameters(graph, &p.arena);
    print_header(&p, &parameters);
    print_data(&p, &parameters, &records);
    VEC_EACH(node, graph->nodes) {
        if ((*node)->input || node_gives_just_sizes(*node))
            continue;
        printer_call(&p, *node);
        VEC_EACH(result, (*node)->results)
            printer_note_sizes(&p, *result);
    }
    print_return(&p);
    text_puts(out, text_str(&records));
    arena_release(&p.arena);
    return !d->failure;
}
