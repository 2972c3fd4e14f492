/* library.h: shared libraries that tgdb can do without, opened at run time. They stay open. */
#pragma once
#include "base/diag.h"

typedef struct Symbol {
    const char *name;
    void *pointer; /* to the function pointer that receives it */
} Symbol;

/* Opens the first of `names` that the loader finds. Both lists end in NULL. */
bool library_open(const char *const *names, const Symbol *symbols, Diag *d);
/* The same for a part of the CUDA toolkit. It looks in CUDA_HOME and CUDA_PATH, on the loader's
 * path, in /usr/local/cuda, and among the packages `nvidia` of the Python in TGDB_PYTHON. */
bool library_open_from_toolkit(const char *const *names, const Symbol *symbols, Diag *d);
/* Opens `name`, if it is in the folder of the library that has this function. */
void library_open_beside(const void *function_pointer, const char *name);
