/* fuzzer.c: libFuzzer's entry to each parser. PARSER names one; `make fuzz-parsers` runs them all.
 * Besides memory errors, it finds a graph that does not read back as it was written. */
#include "format/mlir/mlir.h"
#include "format/untidy.h"
#include "lower/portable.h"
#include "target/reference.h"
#include "tensor/npy.h"
#include "tensor/safetensors.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ELEMENTS_RUN = 500, MOST_BYTES = 1 << 14, MOST_FUNCTIONS_READ = 3 };

/* The linker sends mem_try_alloc here. Large tensors would only make the fuzzer slow. */
void *__wrap_mem_try_alloc(size_t count, size_t size);
void *__wrap_mem_try_alloc(size_t count, size_t size) {
    return count <= MOST_BYTES / size ? calloc(count + !count, size) : NULL;
}

static bool refuse_opaque(const Node *node, Tensor *const *operands, Tensor **results,
                          void *context, Diag *d) {
    (void)node, (void)operands, (void)results, (void)context;
    return diag_fail_as(d, FAIL_UNAVAILABLE, "no PyTorch here");
}

static OpaqueRunner no_opaque = {refuse_opaque};

static bool is_small(const Graph *graph) {
    Size total = size_of(0);
    VEC_EACH(value, graph->values)
        total = size_add(total, size_of(value_count(*value).value));
    return total.value <= MOST_ELEMENTS_RUN;
}

static void require(bool holds, const char *complaint, const Text *text) {
    if (!holds) {
        fprintf(stderr, "%s\n%s\n", complaint, text_str(text));
        abort();
    }
}

static void check_round_trip(const Graph *graph) {
    Text first = {0}, second = {0};
    Diag d = {0};
    tg_print(&first, graph, TG_WHOLE);
    Graph *again = tg_parse(first.chars, first.length, "again", &(ReadOptions){graph->oracle}, &d);
    require(again || d.failure == FAIL_UNAVAILABLE, d.message, &first);
    if (again)
        tg_print(&second, again, TG_WHOLE);
    require(!again || str_equal(first.chars, second.chars), "it prints differently", &first);
    graph_release(again);
    text_free(&first);
    text_free(&second);
}

/* Releases the graph. */
static void exercise(Graph *graph) {
    if (graph && is_small(graph)) {
        Recording run = {0};
        Text text = {0};
        check_round_trip(graph);
        reference_run(graph, &(Request){0}, &(RefOptions){.opaque = &no_opaque}, &run, &(Diag){0});
        Lowering *portable = portable_begin(graph, NULL, &(Diag){0});
        if (portable)
            mlir_print(&text, portable->graph, MLIR_TO_KEEP, &(Diag){0});
        lowering_free(portable);
        text_free(&text);
        recording_free(&run);
    }
    graph_release(graph);
}

static bool tidy(Text *text) {
    bool ok = untidy_decode(text, "text", &(Diag){0});
    if (ok) {
        untidy_keep_block(text, "tg ", untidy_count_blocks(text, "tg "));
        untidy_straighten(text);
    }
    return ok;
}

static void read_tg(Text *text) {
    ReadOptions options = {ref_oracle(&no_opaque)};
    if (tidy(text))
        exercise(tg_parse(text_str(text), text->length, "/nowhere/g.tg", &options, &(Diag){0}));
}

static void read_mlir(Text *text) {
    if (!tidy(text))
        return;
    MlirText *mlir = mlir_open(text_str(text), text->length, "g.mlir");
    for (int i = 0; i < mlir_function_count(mlir) && i < MOST_FUNCTIONS_READ; i++) {
        Text notes = {0};
        exercise(mlir_read(mlir, i, &(ReadOptions){ref_oracle(&no_opaque)}, &notes, &(Diag){0}));
        text_free(&notes);
    }
    mlir_close(mlir);
}

static Value *name_any_matrix(Graph *graph, const char *name, void *context) {
    (void)context;
    Input input = {ROLE_INPUT, .data = {DATA_ARANGE}};
    DType dtype = *name == 'i' ? I64 : *name == 'b' ? BOOL : F32;
    input.data.tensor =
        graph_own(graph, data_generate(&input.data, dtype, 2, (int64_t[]){3, 4}, graph->diag));
    Value *value = graph_add_input(
        graph, &input, &(ResultType){dtype, .shape = SHAPE(size_of(3), size_of(4))}, NULL);
    value_set_name(value, name);
    return value;
}

static void read_expression(Text *text) {
    Graph *graph = tg_parse_expression(text_str(text), &(NameSource){name_any_matrix},
                                       ref_oracle(&no_opaque), &(Diag){0});
    Recording run = {0};
    if (graph && is_small(graph))
        reference_run(graph, &(Request){0}, &(RefOptions){0}, &run, &(Diag){0});
    recording_free(&run);
    graph_release(graph);
}

static void touch(Tensor *tensor) {
    for (int64_t i = 0; tensor && i < tensor->count; i++)
        tensor_get(tensor, i);
    tensor_release(tensor);
}

/* The bytes are on the heap, where a read past their end is seen. A second reference keeps them. */
static Mapping mapping_of(const Text *text) {
    void *bytes = memcpy(malloc(text->length + !text->length), text_str(text), text->length);
    return (Mapping){bytes, text->length, 2};
}

static void read_npy(Text *text) {
    Mapping file = mapping_of(text);
    touch(npy_read(&file, &(Diag){0}));
    free((void *)file.bytes);
}

static void read_safetensors(Text *text) {
    Mapping file = mapping_of(text);
    Safetensors *archive = safetensors_open(&file, &(Diag){0});
    if (archive)
        touch(safetensors_get(archive, "x", &(Diag){0}));
    safetensors_close(archive);
    free((void *)file.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static const struct {
        const char *name;
        void (*read)(Text *text);
    } parsers[] = {{"tg", read_tg},
                   {"mlir", read_mlir},
                   {"expression", read_expression},
                   {"npy", read_npy},
                   {"safetensors", read_safetensors}};
    int chosen = 0;
    Text text = {0};
    while (chosen < COUNT_OF(parsers) && !str_equal(parsers[chosen].name, getenv("PARSER")))
        chosen++;
    require(chosen < COUNT_OF(parsers), "PARSER names no parser", &text);
    text_append(&text, (const char *)bytes, length);
    parsers[chosen].read(&text);
    text_free(&text);
    return 0;
}
