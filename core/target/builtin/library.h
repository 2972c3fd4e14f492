/* library.h: shared libraries that tgdb can do without, opened at run time. */
#pragma once
#include "base/diag.h"

typedef struct Symbol {
    const char *name;
    void *pointer; /* to the function pointer that receives it */
} Symbol;

/* Opens the first of `names` that exists, on the loader's path or in a CUDA toolkit. Both lists end
 * in NULL. The library stays open. */
bool library_open(const char *const *names, const Symbol *symbols, Diag *d);
