#include "base/inputs.h"

#include "base/file.h"
#include "base/leftovers.h"
#include <stdlib.h>

static Arena arena;
static VEC(char *) paths;

void inputs_add(const char *path) {
    path = str_equal(path, "-") ? "/dev/stdin" : path;
    VEC_EACH(input, paths)
        if (str_equal(*input, path))
            return;
    if (file_is_regular(path) && !leftovers_contain(path))
        VEC_PUSH(&arena, paths, mem_strdup(path));
}

bool inputs_contain(const char *path) {
    VEC_EACH(input, paths)
        if (file_same(*input, path))
            return true;
    return false;
}

bool inputs_check_output(const char *path, Diag *d) {
    return !inputs_contain(path) ||
           diag_fail(d, "%s is an input, which is never overwritten; choose another name", path);
}

int inputs_count(void) {
    return paths.count;
}

const char *inputs_at(int index) {
    return paths.items[index];
}

void inputs_truncate(int count) {
    while (paths.count > count)
        free(paths.items[--paths.count]);
}
