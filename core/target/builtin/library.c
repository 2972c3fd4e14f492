#include "target/builtin/library.h"

#include "base/child.h"
#include "base/file.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { PYTHON_SECONDS = 20 };

/* The current folder comes first in Python's path, and is no place to take a library from. */
static const char list_pip_folders[] =
    "import sys\n"
    "sys.path = [own for own in sys.path if own]\n"
    "import pathlib\n"
    "for own in sys.path:\n"
    "    for lib in sorted(pathlib.Path(own).glob('nvidia/*/lib')):\n"
    "        print(lib.absolute())\n";

/* An empty folder leaves the search to the loader. */
static void *open_in(const char *folder, const char *const *names) {
    ScopedArena arena = {0};
    void *library = NULL;
    for (const char *const *name = names; *name && !library; name++)
        library = dlopen(arena_printf(&arena, "%s%s%s", folder, *folder ? "/" : "", *name),
                         RTLD_NOW | RTLD_LOCAL);
    return library;
}

static void *open_in_toolkit(const char *toolkit, const char *const *names) {
    const char *const folders[] = {"lib64", "lib"}; /* NVIDIA's installer; conda and pip */
    ScopedArena arena = {0};
    void *library = NULL;
    for (int i = 0; i < COUNT_OF(folders) && toolkit && *toolkit && !library; i++)
        library = open_in(arena_printf(&arena, "%s/%s", toolkit, folders[i]), names);
    return library;
}

static void *open_from_pip(const char *const *names) {
    const char *python = getenv("TGDB_PYTHON");
    const char *argv[] = {python && *python ? python : "python3", "-c", list_pip_folders, NULL};
    ScopedText folders = {0};
    int status;
    if (!program_run((char *const *)argv, PYTHON_SECONDS, &folders, &status, &(Diag){0}) ||
        status != 0 || !folders.length)
        return NULL;
    void *library = NULL;
    char *rest;
    for (const char *line = strtok_r(folders.chars, "\n", &rest); line && !library;
         line = strtok_r(NULL, "\n", &rest))
        library = *line == '/' ? open_in(line, names) : NULL;
    return library;
}

static bool bind(void *library, const char *name, const Symbol *symbols, Diag *d) {
    if (!library)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "%s was not found", name);
    for (const Symbol *symbol = symbols; symbol->name; symbol++) {
        void *function = dlsym(library, symbol->name);
        if (!function)
            return diag_fail_as(d, FAIL_UNAVAILABLE, "%s is too old: it lacks %s", name,
                                symbol->name);
        memcpy(symbol->pointer, &function, sizeof function);
    }
    return true;
}

bool library_open(const char *const *names, const Symbol *symbols, Diag *d) {
    return bind(open_in("", names), names[0], symbols, d);
}

bool library_open_from_toolkit(const char *const *names, const Symbol *symbols, Diag *d) {
    void *library = open_in_toolkit(getenv("CUDA_HOME"), names);
    library = library ? library : open_in_toolkit(getenv("CUDA_PATH"), names);
    library = library ? library : open_in("", names);
    library = library ? library : open_in_toolkit("/usr/local/cuda", names);
    return bind(library ? library : open_from_pip(names), names[0], symbols, d);
}

void library_open_beside(const void *function_pointer, const char *name) {
    ScopedArena arena = {0};
    void *function;
    Dl_info found;
    memcpy((void *)&function, function_pointer, sizeof function);
    if (dladdr(function, &found) && found.dli_fname)
        open_in(path_folder(&arena, found.dli_fname), (const char *const[]){name, NULL});
}
