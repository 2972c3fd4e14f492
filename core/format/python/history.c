#include "format/python/history.h"

#include "format/python/python.h"
#include "ir/analysis.h"
#include "tensor/rounding.h"
#include <math.h>

static const char functions_text[] = {
#include "core/format/python/history.py.inc"
    0};

static const char checkpoint_text[] =
    "\n\nimport torch.utils.checkpoint\n\nplain_program = program\n\n\n"
    "def program(*inputs):\n"
    "    return torch.utils.checkpoint.checkpoint(plain_program, *inputs, use_reentrant=False)\n";

bool option_is_history(const Option *option) {
    return str_starts_with(option->name, HISTORY_PREFIX);
}

bool graph_has_history(const Graph *graph) {
    VEC_EACH(option, graph->options)
        if (option_is_history(option))
            return true;
    return false;
}

static bool is_on(const Graph *graph, const char *name) {
    const Arg *value = graph_option(graph, name);
    return value && value->kind == ARG_BOOL && value->flag;
}

/* Gives whether any differs from the present one. */
static bool print_earlier_sizes(Text *out, const Value *input, int place, Arena *arena) {
    bool differs = false;
    for (int dim = 0; dim < input->rank; dim++) {
        const char *symbol = size_symbol_name(input->shape[dim]);
        const Arg *earlier =
            symbol
                ? graph_option(input->graph, arena_printf(arena, HISTORY_EARLIER_SIZE "%s", symbol))
                : NULL;
        bool is_given = earlier && earlier->kind == ARG_INT;
        if (input->shape[dim].expression)
            text_printf(out, "(%d, %d): %lld, ", place, dim,
                        (long long)(is_given ? earlier->size : input->shape[dim]).value);
        differs |= is_given;
    }
    return differs;
}

/* The coarsest in the graph, as a share of a number's size. */
static double rounding_of(const Graph *graph) {
    double rounding = graph_option(graph, "float32_matmul_precision") ? 0x1p-7
                      : graph_option(graph, "cudnn_allow_tf32")       ? 0x1p-10
                                                                      : 0x1p-52;
    VEC_EACH(value, graph->values) {
        DType dtype = (*value)->dtype;
        if (!dtype_is_integral(dtype))
            rounding = fmax(rounding, float_ulp(dtype, 1));
    }
    return rounding;
}

static const char *python_bool(bool flag) {
    return flag ? "True" : "False";
}

void history_print(Text *out, const Graph *graph) {
    Arena arena = {0};
    const bool *is_parameter = python_parameters(graph, &arena),
               *is_mutated = graph_mutated_inputs(graph, &arena);
    Text sizes = {0}, trained = {0};
    bool has_other_numbers = is_on(graph, HISTORY_EARLIER_NUMBERS);
    bool has_earlier_call = has_other_numbers || is_on(graph, HISTORY_EARLIER_CALL);
    double rounding = rounding_of(graph);
    int place = 0;
    VEC_EACH(item, graph->values) {
        const Value *input = *item;
        if (!is_parameter[input->id])
            continue;
        has_earlier_call |= print_earlier_sizes(&sizes, input, place, &arena);
        if (is_on(graph, HISTORY_BACKWARD) && !input->is_scalar &&
            !dtype_is_integral(input->dtype) && !is_mutated[input->root->id]) {
            text_printf(&trained, "%d: ", place);
            text_quote(&trained, value_name(input));
            text_puts(&trained, ", ");
        }
        place++;
    }
    if (is_on(graph, HISTORY_CHECKPOINTED))
        text_puts(out, checkpoint_text);
    text_printf(out,
                "\n\nHISTORY = dict(\n"
                "    has_earlier_call=%s,\n"
                "    earlier_sizes={%s},  # by input and dim\n"
                "    earlier_factor=%g,  # of each Python float\n"
                "    trained={%s},  # the inputs that get a gradient\n"
                "    overwrites=%s,  # those, between the two passes\n"
                "    rounding=%g,\n    tolerance=%g,\n    output_count=%d,\n)\n\n\n%s",
                python_bool(has_earlier_call), text_str(&sizes), has_other_numbers ? 0.5 : 1,
                text_str(&trained), python_bool(is_on(graph, HISTORY_OVERWRITES)), rounding,
                rounding > 0x1p-23 ? 0.1 : 0.002, graph->outputs.count, functions_text);
    text_free(&sizes);
    text_free(&trained);
    arena_release(&arena);
}
