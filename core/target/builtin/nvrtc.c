#include "target/builtin/nvrtc.h"

#include "target/builtin/library.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct NvrtcProgram *NvrtcProgram;

/* One thing that a compiled program can hand over. */
typedef struct Product {
    int (*size)(NvrtcProgram, size_t *);
    int (*get)(NvrtcProgram, char *);
} Product;

static struct {
    int version;
    int (*get_version)(int *major, int *minor);
    int (*count_architectures)(int *count);
    int (*list_architectures)(int *ascending);
    int (*create)(NvrtcProgram *, const char *source, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*compile)(NvrtcProgram, int option_count, const char *const *options);
    int (*destroy)(NvrtcProgram *);
    Product log, ptx, cubin;
} nvrtc;

enum { OUT_OF_MEMORY = 1, INVALID_OPTION = 5, BUILTINS_FAILED = 7, FIRST_WITH_OWN_CACHE = 1209 };

/* NVRTC looks for this part of itself on the loader's path alone, unless it is open already. */
static void open_builtins(int major, int minor) {
    char name[64];
    snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", major, minor);
    library_open_beside((const void *)&nvrtc.get_version, name);
}

bool nvrtc_open(int *version, Diag *d) {
    static const char *const names[] = {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12",
                                        "libnvrtc.so.11.2", NULL};
    const Symbol symbols[] = {{"nvrtcVersion", &nvrtc.get_version},
                              {"nvrtcGetNumSupportedArchs", &nvrtc.count_architectures},
                              {"nvrtcGetSupportedArchs", &nvrtc.list_architectures},
                              {"nvrtcCreateProgram", &nvrtc.create},
                              {"nvrtcCompileProgram", &nvrtc.compile},
                              {"nvrtcDestroyProgram", &nvrtc.destroy},
                              {"nvrtcGetProgramLogSize", &nvrtc.log.size},
                              {"nvrtcGetProgramLog", &nvrtc.log.get},
                              {"nvrtcGetPTXSize", &nvrtc.ptx.size},
                              {"nvrtcGetPTX", &nvrtc.ptx.get},
                              {"nvrtcGetCUBINSize", &nvrtc.cubin.size},
                              {"nvrtcGetCUBIN", &nvrtc.cubin.get},
                              {NULL}};
    if (!nvrtc.version) {
        int major = 0, minor = 0;
        if (!library_open_from_toolkit(names, symbols, d)) {
            diag_prefix(d, "NVRTC is missing: ");
            return diag_append(d, "; point CUDA_HOME at a CUDA toolkit, or run `pip install "
                                  "nvidia-cuda-nvrtc` in the Python of TGDB_PYTHON");
        }
        nvrtc.get_version(&major, &minor);
        nvrtc.version = major * 100 + minor;
        open_builtins(major, minor);
    }
    *version = nvrtc.version;
    return true;
}

bool nvrtc_serves(int architecture, Diag *d) {
    int count = 0;
    nvrtc.count_architectures(&count);
    int *known = mem_alloc((size_t)(count + 1) * sizeof *known);
    int oldest = nvrtc.list_architectures(known) == 0 ? known[0] : 0;
    free(known);
    return architecture >= oldest ||
           diag_fail_as(d, FAIL_UNAVAILABLE,
                        "the GPU is sm_%d, and NVRTC %d.%d starts at sm_%d; use an older NVRTC",
                        architecture, nvrtc.version / 100, nvrtc.version % 100, oldest);
}

static void fetch(NvrtcProgram program, const Product *product, Text *into) {
    size_t size = 0;
    product->size(program, &size);
    char *bytes = mem_alloc(size + 1);
    product->get(program, bytes);
    text_append(into, bytes, product == &nvrtc.cubin ? size : strlen(bytes));
    free(bytes);
}

bool nvrtc_compile(const char *source, const char *path, int architecture, bool for_debugger,
                   Text *code, Text *log, Diag *d) {
    int version;
    NvrtcProgram program;
    if (!nvrtc_open(&version, d))
        return false;
    if (nvrtc.create(&program, source, path, 0, NULL, NULL) != 0)
        return diag_fail_as(d, FAIL_INTERNAL, "NVRTC cannot create a program");
    char target[32];
    snprintf(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
    const char *options[4] = {"--std=c++17"};
    int count = 1;
    if (version >= FIRST_WITH_OWN_CACHE)
        options[count++] =
            "--no-cache"; /* its cache initialises CUDA, which takes ten times as long */
    if (architecture) {
        options[count++] = target;
        options[count++] = for_debugger ? "--device-debug" : "--generate-line-info";
    }
    int status = nvrtc.compile(program, count, options);
    if (status == 0)
        fetch(program, architecture ? &nvrtc.cubin : &nvrtc.ptx, code);
    else
        fetch(program, &nvrtc.log, log);
    nvrtc.destroy(&program);
    if (status == OUT_OF_MEMORY || status == BUILTINS_FAILED)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "NVRTC cannot work here: %s",
                            status == OUT_OF_MEMORY ? "it is out of memory" : text_str(log));
    /* The driver can still translate PTX for a GPU that is newer than this NVRTC. */
    return status != INVALID_OPTION || !architecture ||
           nvrtc_compile(source, path, 0, for_debugger, code, log, d);
}
