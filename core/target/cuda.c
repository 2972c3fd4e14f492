/* cuda.c: the backend that runs generated CUDA on the first GPU, through the Driver API. */
#include "target/cache.h"
#include "target/execute.h"
#include "target/library.h"
#include "target/nvrtc.h"

#include <stdlib.h>
#include <string.h>

typedef int Result;
typedef void *Handle;

enum {
    OUT_OF_MEMORY = 2,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
};

static struct {
    bool is_ready;
    int architecture, nvrtc_version;
    char name[128];
    Result (*init)(unsigned flags);
    Result (*error_name)(Result, const char **);
    Result (*error_text)(Result, const char **);
    Result (*get_device)(int *device, int ordinal);
    Result (*get_name)(char *name, int length, int device);
    Result (*get_attribute)(int *value, int attribute, int device);
    Result (*retain_context)(Handle *context, int device);
    Result (*set_context)(Handle context);
    Result (*synchronize)(void);
    Result (*load_module)(Handle *module, const void *image);
    Result (*unload_module)(Handle module);
    Result (*get_function)(Handle *function, Handle module, const char *name);
    Result (*allocate)(void **address, size_t bytes);
    Result (*release)(void *address);
    Result (*fill)(void *address, unsigned char byte, size_t bytes);
    Result (*upload)(void *address, const void *from, size_t bytes);
    Result (*download)(void *to, const void *address, size_t bytes);
    Result (*launch)(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                     Handle stream, void **arguments, void **extra);
} cuda;

static bool open_driver(Diag *d) {
    static const char *const names[] = {"libcuda.so.1", NULL};
    const Symbol symbols[] = {{"cuInit", &cuda.init},
                              {"cuGetErrorName", &cuda.error_name},
                              {"cuGetErrorString", &cuda.error_text},
                              {"cuDeviceGet", &cuda.get_device},
                              {"cuDeviceGetName", &cuda.get_name},
                              {"cuDeviceGetAttribute", &cuda.get_attribute},
                              {"cuDevicePrimaryCtxRetain", &cuda.retain_context},
                              {"cuCtxSetCurrent", &cuda.set_context},
                              {"cuCtxSynchronize", &cuda.synchronize},
                              {"cuModuleLoadData", &cuda.load_module},
                              {"cuModuleUnload", &cuda.unload_module},
                              {"cuModuleGetFunction", &cuda.get_function},
                              {"cuMemAlloc_v2", &cuda.allocate},
                              {"cuMemFree_v2", &cuda.release},
                              {"cuMemsetD8_v2", &cuda.fill},
                              {"cuMemcpyHtoD_v2", &cuda.upload},
                              {"cuMemcpyDtoH_v2", &cuda.download},
                              {"cuLaunchKernel", &cuda.launch},
                              {NULL}};
    return library_open(names, symbols, d) ||
           diag_prefix(d, "the cuda target needs an NVIDIA GPU and its driver: ");
}

static const char *describe(Result (*lookup)(Result, const char **), Result result) {
    const char *text = NULL;
    return lookup(result, &text) == 0 && text ? text : "unknown CUDA error";
}

static bool connect_to_gpu(Diag *d) {
    if (cuda.is_ready)
        return true;
    if (!open_driver(d) || !nvrtc_open(&cuda.nvrtc_version, d))
        return false;
    int device = 0, major = 0, minor = 0;
    Handle context = NULL;
    Result result = cuda.init(0);
    result = result ? result : cuda.get_device(&device, 0);
    result = result ? result : cuda.get_name(cuda.name, sizeof cuda.name, device);
    result = result ? result : cuda.get_attribute(&major, CAPABILITY_MAJOR, device);
    result = result ? result : cuda.get_attribute(&minor, CAPABILITY_MINOR, device);
    result = result ? result : cuda.retain_context(&context, device);
    result = result ? result : cuda.set_context(context);
    cuda.architecture = major * 10 + minor;
    cuda.is_ready = result == 0;
    return cuda.is_ready ||
           diag_fail_as(d, FAIL_UNAVAILABLE, "the cuda target finds no usable GPU: %s (%s)",
                        describe(cuda.error_text, result), describe(cuda.error_name, result));
}

static bool succeeded(Execution *x, Result result) {
    if (result == OUT_OF_MEMORY)
        return diag_fail_as(x->diag, FAIL_UNAVAILABLE, "the GPU is out of memory");
    return result == 0 ||
           execution_crash(x, describe(cuda.error_name, result), describe(cuda.error_text, result));
}

static bool build(Execution *x, const CacheEntry *entry, Text *code) {
    const char *source = x->plan->source;
    Text log = {0};
    bool ok = nvrtc_compile(source, entry->source_path, cuda.architecture, code, &log, x->diag) &&
              (code->length ? cache_write(entry, code, x->diag)
                            : execution_crash(x, "compile error", text_str(&log)));
    text_free(&log);
    return ok;
}

static bool load(Execution *x) {
    if (!connect_to_gpu(x->diag))
        return false;
    if (x->plan->steps.count == 0)
        return true;
    char recipe[64];
    snprintf(recipe, sizeof recipe, "nvrtc %d sm_%d", cuda.nvrtc_version, cuda.architecture);
    CacheEntry entry;
    Text code = {0};
    bool ok = cache_open(&entry, recipe, x->plan->source, ".cu", ".cubin", x->diag) &&
              (cache_read(&entry, &code) || build(x, &entry, &code)) &&
              succeeded(x, cuda.load_module(&x->state, code.chars));
    text_free(&code);
    cache_close(&entry);
    return ok;
}

static void unload(Execution *x) {
    if (x->state)
        cuda.unload_module(x->state);
}

enum { MARGIN_BYTES = 4096 };

/* Margins would hide an overrun from compute-sanitizer and cuda-gdb. */
static size_t margin_of(const Execution *x) {
    return x->host->is_in_process ? 0 : MARGIN_BYTES;
}

static bool allocate(Execution *x, size_t bytes, void **address) {
    size_t whole = bytes + 2 * margin_of(x);
    void *start;
    if (!succeeded(x, cuda.allocate(&start, whole ? whole : 1)))
        return false;
    *address = (char *)start + margin_of(x);
    return succeeded(x, cuda.fill(start, 0xff, whole));
}

static void release(Execution *x, void *address, size_t bytes) {
    (void)bytes;
    cuda.release((char *)address - margin_of(x));
}

static bool find_damage(Execution *x, const void *address, size_t bytes, Damage *damage) {
    char margin[MARGIN_BYTES];
    const int64_t offsets[] = {(int64_t)bytes, -MARGIN_BYTES};
    for (int i = 0; i < COUNT_OF(offsets) && margin_of(x); i++) {
        if (!succeeded(x, cuda.download(margin, (const char *)address + offsets[i], sizeof margin)))
            return false;
        damage_look_at(damage, margin, sizeof margin, offsets[i]);
    }
    return true;
}

static bool upload(Execution *x, void *address, const void *from, size_t bytes) {
    return succeeded(x, cuda.upload(address, from, bytes));
}

static bool download(Execution *x, void *to, const void *address, size_t bytes) {
    return succeeded(x, cuda.download(to, address, bytes));
}

static bool launch(Execution *x, Word *arguments, int count) {
    void **pointers = mem_alloc((size_t)count * sizeof *pointers);
    for (int i = 0; i < count; i++)
        pointers[i] = &arguments[i];
    Handle function;
    bool ok = succeeded(x, cuda.get_function(&function, x->state, x->step->kernel)) &&
              succeeded(x, cuda.launch(function, step_block_count(x->step), 1, 1,
                                       CUDA_BLOCK_THREADS, 1, 1, 0, NULL, pointers, NULL)) &&
              succeeded(x, cuda.synchronize());
    free(pointers);
    return ok;
}

static bool check(Text *found, Diag *d) {
    if (!connect_to_gpu(d))
        return false;
    text_printf(found, "%s (sm_%d), NVRTC %d.%d", cuda.name, cuda.architecture,
                cuda.nvrtc_version / 100, cuda.nvrtc_version % 100);
    return true;
}

const Backend cuda_backend = {load,     unload, allocate, release,    upload,
                              download, launch, check,    find_damage};
