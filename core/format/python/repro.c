#include "format/python/repro.h"

#include "base/hash.h"
#include "format/python/history.h"
#include "format/python/python.h"
#include <string.h>

enum { MOST_INLINE = 4096 };

static const char check_text[] = {
#include "core/format/python/repro_check.py.inc"
    0};

static const char results_text[] =
    "def results_of(function, is_truth=False):\n"
    "    \"\"\"The outputs, and then the inputs as it leaves them.\"\"\"\n"
    "    torch.manual_seed(0)\n"
    "    inputs = make_inputs()\n"
    "    with torch.no_grad():\n"
    "        return function(*inputs) + inputs\n\n\n";

static const char history_results_text[] =
    "def results_of(function, is_truth=False, true_gradients=[]):\n"
    "    \"\"\"The outputs, and then the inputs as it leaves them.\"\"\"\n"
    "    inputs = make_inputs()\n"
    "    outputs, gradients = call_with_history(function, inputs, is_truth)\n"
    "    true_gradients += gradients * is_truth\n"
    "    assert not (wrong := wrong_gradient(gradients, true_gradients)), wrong\n"
    "    return outputs + inputs\n\n\n";

static const char full_precision_text[] =
    "torch.backends.cudnn.allow_tf32 = False  # the tolerances are for sums in f32\n"
    "torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False\n"
    "torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False\n";

static const char load_text[] =
    "def load(start, end, dtype, shape):\n"
    "    data = bytearray((pathlib.Path(__file__).parent / DATA).read_bytes()[start:end])\n"
    "    return torch.frombuffer(data, dtype=dtype).reshape(shape).clone()\n\n\n";

static void print_shape(Text *out, const Tensor *tensor) {
    ScopedText type = {0};
    tensor_print_type(&type, tensor);
    text_puts(out, strchr(type.chars, '['));
}

static void print_data(Text *out, const Value *storage, void *large) {
    const Data *data = &storage->node->input->data;
    const Tensor *tensor = data->tensor;
    const char *dtype = dtypes[tensor->dtype].long_name, *device = python_device(storage);
    if (data->kind >= DATA_ZEROS && data->kind <= DATA_FULL) {
        text_puts(out, "torch.full(");
        print_shape(out, tensor);
        text_puts(out, ", ");
        python_print_literal(out,
                             tensor->count ? arg_of_number(tensor_get(tensor, 0)) : arg_int(0));
        python_end_factory_call(out, storage);
    } else if (tensor->count <= MOST_INLINE) {
        python_print_tensor(out, storage, 4);
    } else if (tensor_fetch_or_note(tensor)) {
        size_t start = ((Text *)large)->length;
        text_append(large, tensor->bytes, tensor_byte_count(tensor));
        text_printf(out, "load(%zu, %zu, torch.%s, ", start, ((Text *)large)->length, dtype);
        print_shape(out, tensor);
        text_printf(out, ").to(%s)", device);
    }
}

static bool is_compile_argument(const char *name) {
    return str_equal(name, "dynamic") || str_equal(name, "mode") || str_equal(name, "fullgraph");
}

static bool print_setting(Text *out, const Option *option, Diag *d) {
    const char *name = option->name, *closing = ")";
    if (str_equal(name, "deterministic_algorithms") && option->value.kind == ARG_STRING &&
        str_equal(option->value.string, "warn_only")) {
        text_puts(out, "torch.use_deterministic_algorithms(True, warn_only=True)\n");
        return true;
    }
    if (!python_may_set(option) || strstr(name, "__") || str_ends_with(name, "."))
        return diag_fail(d, "the option %s is not one that a graph may set", name);
    if (str_equal(name, "float32_matmul_precision")) {
        text_puts(out, "torch.set_float32_matmul_precision(");
    } else if (str_equal(name, "cudnn_allow_tf32")) {
        text_puts(out, "torch.backends.cudnn.allow_tf32 = ");
        closing = "";
    } else if (str_equal(name, "deterministic_algorithms")) {
        text_puts(out, "torch.use_deterministic_algorithms(");
    } else {
        bool has_module = str_starts_with(name, "dynamo.") || str_starts_with(name, "functorch.");
        int length = has_module ? (int)strcspn(name, ".") : 0;
        text_printf(out, "torch._%.*s.config.%s = ", has_module ? length : 8,
                    has_module ? name : "inductor", name + length + has_module);
        closing = "";
    }
    python_print_literal(out, option->value);
    text_printf(out, "%s\n", closing);
    return true;
}

/* With fullgraph, item and nonzero stay in the graph, and nothing falls back on eager unseen. */
static bool print_options(Text *out, const Graph *graph, Diag *d) {
    ScopedText keywords = {0};
    bool ok = true;
    VEC_EACH(option, graph->options) {
        if (option_is_history(option))
            continue;
        if (!is_compile_argument(option->name)) {
            ok = ok && print_setting(out, option, d);
        } else if (!str_equal(option->name, "fullgraph")) {
            text_printf(&keywords, ", %s=", option->name);
            python_print_literal(&keywords, option->value);
        }
    }
    if (graph_is_random(graph))
        text_puts(out, "torch._inductor.config.fallback_random = True  # draws what eager draws\n");
    text_printf(out, "COMPILE = dict(fullgraph=True%s)\n", text_str(&keywords));
    return ok;
}

static void print_result(Text *out, const char *what, const Value *value,
                         const Tolerance *tolerances) {
    Tolerance tolerance =
        value ? tolerances[value->node->input ? value->root->id : value->id] : (Tolerance){0};
    text_printf(out, "    (\"%s %s\", %.2g, %.2g),\n", what, value ? value_name(value) : "none",
                tolerance.rtol, tolerance.atol);
}

static void print_results(Text *out, const Graph *graph, const Tolerance *tolerances) {
    text_puts(
        out,
        "# The rtol and atol that rounding can explain; 0 demands the same bits.\nRESULTS = [\n");
    VEC_EACH(output, graph->outputs)
        print_result(out, "output", *output, tolerances);
    ScopedArena arena = {0};
    const bool *is_parameter = python_parameters(graph, &arena);
    VEC_EACH(value, graph->values)
        if (is_parameter[(*value)->id])
            print_result(out, "input", *value, tolerances);
    text_puts(out, "]\n\n\n");
}

static void name_data(Text *out, const char *path, const Text *large, Text *data_file) {
    text_printf(data_file, "%.*s.%.12s.bin", (int)(strlen(path) - strlen(".py")), path,
                hash_digest(large->chars, large->length).hex);
    text_puts(out, "DATA = ");
    text_quote(out, path_base(data_file->chars));
    text_puts(out, "\n");
}

static bool write_with_data(const char *path, const Text *out, const char *data_path,
                            const Text *large, Diag *d) {
    bool is_added = large->length && !file_exists(data_path);
    bool ok = (!large->length || file_write(data_path, large->chars, large->length, d)) &&
              file_write(path, out->chars, out->length, d);
    if (!ok && is_added)
        remove(data_path);
    return ok;
}

bool repro_write(const Graph *graph, const char *path, const char *device, const char *setup,
                 const Tolerance *tolerances, Text *data_file, Diag *d) {
    ScopedText code = {0}, large = {0}, out = {0};
    bool ok = python_print(&code, graph, &(PythonOptions){NULL, print_data, &large}, d);
    text_printf(&out,
                "\"\"\"Fails while torch.compile and eager disagree on `program`.\"\"\"\n\n%s"
                "import torch\nimport torch._dynamo\nimport torch._inductor.config\n%s%s\n"
                "aten = torch.ops.aten\ndevice = \"%s\"\n"
                "%s",
                large.length ? "import pathlib\n\n" : "",
                strstr(text_str(&code), "ops.prims.") ? "import torch._inductor.inductor_prims\n"
                                                      : "",
                strstr(text_str(&code), "ops.quantized_decomposed.")
                    ? "import torch.ao.quantization.fx._decomposed\n"
                    : "",
                device, str_equal(device, "cuda") ? full_precision_text : "");
    if (setup)
        text_printf(&out, "\n\n%s", setup);
    ok = ok && print_options(&out, graph, d);
    if (ok && large.length)
        name_data(&out, path, &large, data_file);
    text_printf(&out, "\n\n%s%s\n\n", large.length ? load_text : "", text_str(&code));
    print_results(&out, graph, tolerances);
    text_puts(&out, graph_has_history(graph) ? history_results_text : results_text);
    text_puts(&out, check_text);
    return ok && write_with_data(path, &out, large.length ? data_file->chars : NULL, &large, d);
}
