#include "target/builtin/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void *open_first(const char *const *names) {
    const char *const toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    const char *const folders[] = {"lib64", "lib"}; /* NVIDIA's installer; conda and pip */
    ScopedArena arena = {0};
    void *library = NULL;
    for (const char *const *name = names; *name && !library; name++)
        library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
    for (int i = 0; i < COUNT_OF(toolkits); i++)
        for (int k = 0; k < COUNT_OF(folders) && toolkits[i]; k++)
            for (const char *const *name = names; *name && !library; name++)
                library = dlopen(arena_printf(&arena, "%s/%s/%s", toolkits[i], folders[k], *name),
                                 RTLD_NOW | RTLD_LOCAL);
    return library;
}

bool library_open(const char *const *names, const Symbol *symbols, Diag *d) {
    void *library = open_first(names);
    if (!library)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "%s was not found", names[0]);
    for (const Symbol *symbol = symbols; symbol->name; symbol++) {
        void *function = dlsym(library, symbol->name);
        if (!function)
            return diag_fail_as(d, FAIL_UNAVAILABLE, "%s is too old: it lacks %s", names[0],
                                symbol->name);
        memcpy(symbol->pointer, &function, sizeof function);
    }
    return true;
}
