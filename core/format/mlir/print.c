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

static bool is_generated(const Value *value, const Tensor *data) {
    const Input *input = value->node->input;
    return input && input->data.kind >= DATA_ARANGE &&
           (input->data.tensor == data || value_is_view(value));
}

void printer_record(Text *out, const char *name, const Value *value, const Tensor *data) {
    const Data *own = is_generated(value, data) ? &value->node->input->data : NULL;
    text_printf(out, "// tgdb.input %s ", name);
    if (own)
        text_printf(out, "%s<%" PRId64, data_generator_names[own->kind], own->seed);
    if (own && own->kind == DATA_RANDINT)
        text_printf(out, ", %" PRId64 ", %" PRId64, own->low, own->high);
    text_puts(out, own ? "> " : "");
    printer_dense(out, data, !own);
    text_puts(out, "\n");
}

/* Large seeded data most likely stands for data that a report has left out. */
void printer_literal(Printer *p, const char *name, const Value *value, const Tensor *data,
                     Text *records) {
    bool is_elided = p->purpose == MLIR_TO_KEEP && is_generated(value, data) &&
                     data->count > MOST_SEEDED_IN_FULL;
    text_printf(p->out, "torch.vtensor.literal(%s", is_elided ? "dense_resource<__elided__> " : "");
    printer_dense(p->out, data, !is_elided);
    text_puts(p->out, ")");
    if (is_elided)
        printer_record(records, name, value, data);
}

static void print_constant(Printer *p, const Value *value, const Tensor *data, Text *records) {
    Operand own = printer_value(p, value);
    text_printf(p->out, "  %s = ", own.name);
    if (value->is_scalar) {
        text_printf(p->out, "torch.constant%s ", own.type + sizeof "!torch" - 1);
        printer_number(p->out, tensor_get(data, 0), value->dtype);
    } else {
        printer_literal(p, own.name, value, data, records);
        text_printf(p->out, " : %s", own.type);
    }
    text_puts(p->out, "\n");
}

static void print_data(Printer *p, const ValueList *parameters, Text *records) {
    VEC_EACH(parameter, *parameters) {
        bool is_given = is_argument(p, *parameter);
        ScopedTensor *data =
            is_given && p->purpose == MLIR_TO_RUN ? NULL : parameter_data(*parameter, p->diag);
        if (data && is_given)
            printer_record(records, printer_value(p, *parameter).name, *parameter, data);
        else if (data)
            print_constant(p, *parameter, data, records);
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
