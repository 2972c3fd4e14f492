#include "target/python/targets.h"

#include "target/python/job.h"

/* tgdb reads more than a compiler's own parser does, such as the syntax of its older releases. */
static const char *why_not_parsed(const Job *job, Arena *arena) {
    const json_t *crash = json_object_get(job->reply.header, "crash");
    if (!job->has_originals || !str_equal(json_text_at(crash, "stage"), "parsing"))
        return NULL;
    return arena_printf(arena, "tgdb wrote it anew, since the compiler cannot parse it (%s)",
                        json_text_at(crash, "cause"));
}

static bool run(Host *host, const Target *target, Graph *graph, const Request *request,
                Recording *result, Diag *d) {
    ScopedArena arena = {0};
    Job job = {graph, target, *request};
    bool ok = job_send(host, &job, "run", NULL, d);
    const char *why = ok ? why_not_parsed(&job, &arena) : NULL;
    if (why) {
        job_free(&job);
        job = (Job){graph, target, *request, .why_not_original = why};
        ok = job_send(host, &job, "run", NULL, d);
    }
    ok = ok && reply_to_recording(&job.reply, graph, result, d);
    if (ok && job.is_respelt)
        result->is_respelt =
            arena_copy(&result->arena, job.is_respelt, (size_t)graph->nodes.count, sizeof(bool));
    if (ok && job.why_not_original)
        VEC_PUSH(&result->arena, result->unchecked,
                 (Unchecked){"the model as it was written",
                             arena_strdup(&result->arena, job.why_not_original)});
    job_free(&job);
    return ok;
}

static bool generate(Host *host, const Target *target, Graph *graph, Text *code, Diag *d) {
    Job job = {graph, target};
    bool ok = job_ask(host, &job, "generated_code", NULL, "generating code", d);
    if (ok)
        text_puts(code, reply_text(&job.reply, "code"));
    job_free(&job);
    return ok;
}

static Tensor *stage_value(Host *host, const Target *target, Graph *graph, int rewrites,
                           const char *name, Diag *d) {
    Job job = {graph, target};
    json_t *which = json_pack("{s:i, s:s}", "rewrites", rewrites, "name", name);
    Tensor *tensor = job_ask(host, &job, "stage_value", which, "compiling", d) && job.reply.count
                         ? tensor_share(job.reply.tensors[0])
                         : NULL;
    if (!tensor)
        diag_fail(d, "'%s' is no tensor", name);
    job_free(&job);
    return tensor;
}

static bool isolate(Host *host, const Target *target, Graph *graph, int launch, const char *folder,
                    Diag *d) {
    Job job = {graph, target};
    json_t *which =
        json_pack("{s:i, s:o}", "launch", launch, "folder", json_string_nocheck(folder));
    bool ok = job_ask(host, &job, "isolate", which, "compiling", d);
    job_free(&job);
    return ok;
}

static const char **texts_in(Arena *arena, const json_t *list) {
    const char **texts = ARENA_NEW(arena, const char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++)
        texts[i] = arena_strdup(arena, json_string_value(json_array_get(list, i)));
    return texts;
}

static Layer layer_of(Arena *arena, const json_t *entry) {
    const json_t *parts = json_object_get(entry, "parts"),
                 *places = json_object_get(entry, "places");
    size_t count = json_array_size(parts);
    return (Layer){json_copy_text(arena, entry, "name"),
                   json_copy_text(arena, entry, "parent"),
                   texts_in(arena, parts),
                   (int)count,
                   count && json_array_size(places) == count ? texts_in(arena, places) : NULL,
                   json_copy_text(arena, entry, "alibi"),
                   json_flag_at(entry, "is_local"),
                   json_flag_at(entry, "is_only_for_programs")};
}

static bool list_layers(Host *host, const Target *target, Graph *graph, Layers *layers, Diag *d) {
    Job job = {graph, target};
    bool ok = job_ask(host, &job, "list_layers", NULL, "compiling", d);
    size_t place;
    json_t *entry;
    json_array_foreach(json_object_get(job.reply.header, "layers"), place, entry) {
        VEC_PUSH(layers->arena, *layers, layer_of(layers->arena, entry));
    }
    job_free(&job);
    return ok;
}

static bool ask_for_text(Host *host, json_t *request, const char *key, Text *out, Diag *d) {
    Reply reply;
    bool ok = bridge_ask(host, request, "describing a compiler", &reply, d);
    if (ok)
        text_puts(out, reply_text(&reply, key));
    reply_free(&reply);
    return ok;
}

static bool spell_switch(Host *host, const Target *target, const Switch *off, Text *setting,
                         Diag *d) {
    Target without = *target;
    without.switched_off = off;
    return ask_for_text(host, job_header(&without, "spell_switch"), "setting", setting, d);
}

static bool describe(Host *host, const Target *target, Text *found, Diag *d) {
    return ask_for_text(host, job_header(target, "describe"), "found", found, d);
}

static bool accepts_device(const char *variant, Diag *d) {
    return str_equal(variant, "cuda") || str_equal(variant, "cpu") ||
           diag_fail(d, "there is no device '%s'; write :cuda, or nothing for the CPU", variant);
}

/* The Python class itself knows its variants. */
static bool accepts_any(const char *variant, Diag *d) {
    return *variant || diag_fail(d, "something must follow the colon in a target's name");
}

/* A row holds only what must be known without starting Python. */
#define RUNS .run = run, .check = describe, .starts_slowly = true
#define COMPILES                                                                                   \
    RUNS, .hides_values = true, .generate = generate, .record_stages = python_record_stages,       \
          .stage_value = stage_value, .isolate = isolate, .list_layers = list_layers,              \
          .spell_switch = spell_switch
#define ON_DEVICES accepts_device, .variants = &device_names[DEVICE_CUDA], .variant_count = 1

const TargetKind eager_target = {"eager", "PyTorch, op by op; eager:cuda on the GPU", ON_DEVICES,
                                 RUNS};
const TargetKind inductor_target = {"inductor",
                                    "torch.compile; inductor:cuda on the GPU",
                                    ON_DEVICES,
                                    COMPILES,
                                    .compiles_slowly = true,
                                    .caches_compiles = true,
                                    .takes_options = true,
                                    .is_observable = true,
                                    .takes_switches = true,
                                    .second_opinion = "eager",
                                    .repro_suffix = ".py"};
const TargetKind torch_mlir_target = {"torch-mlir",
                                      "torch-mlir, through linalg to the CPU",
                                      accepts_any,
                                      COMPILES,
                                      .compiles_slowly = true,
                                      .language = "mlir",
                                      .repro_suffix = ".mlir"};
const TargetKind iree_target = {"iree",
                                "IREE, on the CPU",
                                accepts_any,
                                COMPILES,
                                .compiles_slowly = true,
                                .language = "mlir stablehlo",
                                .repro_suffix = ".mlir"};
const TargetKind onnxruntime_target = {"onnxruntime",      "ONNX Runtime, on the CPU",
                                       accepts_any,        COMPILES,
                                       .language = "onnx", .repro_suffix = ".onnx"};
const TargetKind xla_target = {"xla",
                               "XLA, through JAX; xla:cuda on the GPU",
                               ON_DEVICES,
                               COMPILES,
                               .is_observable = true,
                               .language = "stablehlo",
                               .repro_suffix = ".py",
                               .repro_needs = "JAX"};
const TargetKind python_target = {"python", "python:FILE.py is a compiler of your own", accepts_any,
                                  COMPILES, .runs_named_file = true};

static bool ask_to_write(Host *host, Job *job, const char *name, const char *path, Text *data_file,
                         Diag *d) {
    json_t *where = json_pack("{s:o}", "path", json_string_nocheck(path));
    bool ok = job_ask(host, job, name, where, "writing", d);
    if (ok && data_file && reply_text(&job->reply, "data"))
        text_puts(data_file, reply_text(&job->reply, "data"));
    job_free(job);
    return ok;
}

bool python_write(Host *host, const char *format, Graph *graph, const char *path, Text *data_file,
                  Diag *d) {
    Target writer = {&python_target};
    snprintf(writer.name, sizeof writer.name, "%s", format);
    return ask_to_write(host, &(Job){graph, &writer}, "write", path, data_file, d);
}

bool python_write_repro(Host *host, const Target *target, Graph *graph, Tensor *const *expected,
                        int count, const char *path, Text *data_file, Diag *d) {
    return ask_to_write(host, &(Job){graph, target, .more = expected, .more_count = count},
                        "write_repro", path, data_file, d);
}
