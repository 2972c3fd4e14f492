/* cuda.c: the backend that runs generated CUDA on the first GPU, through the Driver API. */
#include "base/parallel.h"
#include "target/builtin/cache.h"
#include "target/builtin/library.h"
#include "target/builtin/nvrtc.h"
#include "target/builtin/product.h"

#include <stdlib.h>

typedef int Result;
typedef void *Handle;

enum {
    OUT_OF_MEMORY = 2,
    INVALID_IMAGE = 200,
    NO_BINARY_FOR_GPU = 209,
    JIT_COMPILER_NOT_FOUND = 221,
    UNSUPPORTED_PTX_VERSION = 222,
    JIT_COMPILATION_DISABLED = 223,
};

enum {
    PROCESSOR_COUNT = 16,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
    COOPERATIVE_LAUNCH = 95,
};

static struct {
    bool is_ready;
    int architecture, nvrtc_version, processors, can_cooperate;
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
    Result (*launch_together)(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                              unsigned block_x, unsigned block_y, unsigned block_z,
                              unsigned shared_bytes, Handle stream, void **arguments);
    Result (*count_resident)(int *blocks, Handle function, int block_threads, size_t shared_bytes);
    Result (*copy)(void *to, const void *from, size_t bytes);
    Result (*create_event)(Handle *event, unsigned flags);
    Result (*record_event)(Handle event, Handle stream);
    Result (*time_between)(float *milliseconds, Handle start, Handle end);
    Handle events[2];
    void *ballast; /* written before each timed launch, to empty the L2 cache */
} cuda;

/* cuda.h maps cuEventElapsedTime to a _v2 that older drivers lack; new ones keep the first too. */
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
                              {"cuLaunchCooperativeKernel", &cuda.launch_together},
                              {"cuOccupancyMaxActiveBlocksPerMultiprocessor", &cuda.count_resident},
                              {"cuMemcpyDtoD_v2", &cuda.copy},
                              {"cuEventCreate", &cuda.create_event},
                              {"cuEventRecord", &cuda.record_event},
                              {"cuEventElapsedTime", &cuda.time_between},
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
    result = result ? result : cuda.get_attribute(&cuda.processors, PROCESSOR_COUNT, device);
    result = result ? result : cuda.get_attribute(&cuda.can_cooperate, COOPERATIVE_LAUNCH, device);
    result = result ? result : cuda.retain_context(&context, device);
    result = result ? result : cuda.set_context(context);
    cuda.architecture = major * 10 + minor;
    if (result != 0)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "the cuda target finds no usable GPU: %s (%s)",
                            describe(cuda.error_text, result), describe(cuda.error_name, result));
    cuda.is_ready = nvrtc_serves(cuda.architecture, d);
    return cuda.is_ready;
}

static bool succeeded(Execution *x, Result result) {
    if (result == OUT_OF_MEMORY)
        return diag_fail_as(x->diag, FAIL_UNAVAILABLE, "the GPU is out of memory");
    if (result == INVALID_IMAGE || result == NO_BINARY_FOR_GPU ||
        result == JIT_COMPILER_NOT_FOUND || result == UNSUPPORTED_PTX_VERSION ||
        result == JIT_COMPILATION_DISABLED)
        return diag_fail_as(x->diag, FAIL_UNAVAILABLE,
                            "the driver cannot load what NVRTC %d.%d builds: %s; "
                            "update the driver, or use an NVRTC of its CUDA version",
                            cuda.nvrtc_version / 100, cuda.nvrtc_version % 100,
                            describe(cuda.error_text, result));
    return result == 0 ||
           execution_crash(x, describe(cuda.error_name, result), describe(cuda.error_text, result));
}

typedef struct Build {
    const char *source;
    bool is_debugged;
    Handle module;
    Text code, log;
    Diag diag;
} Build;

static void build_unit(int64_t number, void *builds) {
    Build *b = (Build *)builds + number;
    char recipe[64];
    snprintf(recipe, sizeof recipe, "nvrtc %d sm_%d%s", cuda.nvrtc_version, cuda.architecture,
             b->is_debugged ? " -G" : "");
    CacheEntry entry;
    if (cache_open(&entry, recipe, b->source, ".cu", ".cubin", &b->diag) &&
        !cache_read(&entry, &b->code) &&
        nvrtc_compile(b->source, entry.source_path, cuda.architecture, b->is_debugged, &b->code,
                      &b->log, &b->diag) &&
        b->code.length)
        cache_write(&entry, &b->code, &(Diag){0}); /* the code is in hand either way */
    cache_close(&entry);
}

static bool load(Execution *x) {
    int count = x->plan->units.count;
    Build *builds = x->state = mem_alloc((size_t)count * sizeof *builds);
    if (!connect_to_gpu(x->diag))
        return false;
    for (int i = 0; i < count; i++)
        builds[i] = (Build){x->plan->units.items[i].source, x->host->is_in_process};
    parallel_for(count, x->host->threads, build_unit, builds);
    for (Build *b = builds; b < builds + count; b++) {
        if (b->diag.failure) {
            *x->diag = b->diag;
            return false;
        }
        if (!(b->code.length ? succeeded(x, cuda.load_module(&b->module, b->code.chars))
                             : execution_crash(x, "compile error", text_str(&b->log))))
            return false;
    }
    return true;
}

static void unload(Execution *x) {
    for (Build *b = x->state; b < (Build *)x->state + x->plan->units.count; b++) {
        if (b->module)
            cuda.unload_module(b->module);
        text_free(&b->code);
        text_free(&b->log);
    }
    free(x->state);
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

/* Blocks that share a row wait for each other, so all of them must run at once. */
static Result launch_function(Handle function, const Work *work, void **pointers) {
    Geometry g = geometry_of(work, 0);
    int resident = 0;
    if (work->is_split && cuda.can_cooperate &&
        cuda.count_resident(&resident, function, (int)(g.block[0] * g.block[1]), 0) == 0)
        g = geometry_of(work, resident * cuda.processors);
    return g.grid[1] > 1 ? cuda.launch_together(function, g.grid[0], g.grid[1], 1, g.block[0],
                                                g.block[1], 1, 0, NULL, pointers)
                         : cuda.launch(function, g.grid[0], 1, 1, g.block[0], g.block[1], 1, 0,
                                       NULL, pointers, NULL);
}

static bool start(Execution *x, Word *arguments, int count) {
    if (product_is_for_library(x) && cublas_is_there())
        return product_each(x, cublas_multiply);
    void **pointers = mem_alloc((size_t)count * sizeof *pointers);
    for (int i = 0; i < count; i++)
        pointers[i] = &arguments[i];
    Handle function, module = ((Build *)x->state)[x->step->unit].module;
    bool ok = succeeded(x, cuda.get_function(&function, module, x->step->function)) &&
              succeeded(x, launch_function(function, &x->step->work, pointers));
    free(pointers);
    return ok;
}

static bool launch(Execution *x, Word *arguments, int count) {
    return start(x, arguments, count) && succeeded(x, cuda.synchronize());
}

/* Emptying the cache also keeps the GPU busy while the launch is on its way. */
static bool start_timing(Execution *x) {
    const size_t ballast_bytes = (size_t)256 << 20;
    for (int i = 0; i < COUNT_OF(cuda.events); i++)
        if (!cuda.events[i] && !succeeded(x, cuda.create_event(&cuda.events[i], 0)))
            return false;
    return (cuda.ballast || succeeded(x, cuda.allocate(&cuda.ballast, ballast_bytes))) &&
           succeeded(x, cuda.fill(cuda.ballast, 0, ballast_bytes)) &&
           succeeded(x, cuda.record_event(cuda.events[0], NULL));
}

static bool end_timing(Execution *x, double *seconds) {
    float milliseconds = 0;
    bool ok = succeeded(x, cuda.record_event(cuda.events[1], NULL)) &&
              succeeded(x, cuda.synchronize()) &&
              succeeded(x, cuda.time_between(&milliseconds, cuda.events[0], cuda.events[1]));
    *seconds = milliseconds / 1e3;
    return ok;
}

static bool time_launch(Execution *x, Word *arguments, int count, double *seconds) {
    return start_timing(x) && start(x, arguments, count) && end_timing(x, seconds);
}

static bool time_copy(Execution *x, void *to, const void *from, size_t bytes, double *seconds) {
    return start_timing(x) && succeeded(x, cuda.copy(to, from, bytes)) && end_timing(x, seconds);
}

static bool check(Text *found, Diag *d) {
    if (!connect_to_gpu(d))
        return false;
    text_printf(found, "%s (sm_%d), NVRTC %d.%d", cuda.name, cuda.architecture,
                cuda.nvrtc_version / 100, cuda.nvrtc_version % 100);
    return true;
}

const Backend cuda_backend = {load,   unload, allocate,    release,     upload,   download,
                              launch, check,  find_damage, time_launch, time_copy};
