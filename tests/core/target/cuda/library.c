/* library.c: where the parts of the CUDA toolkit are looked for. The C maths library plays one. */
#include "target/builtin/library.h"
#include "base/file.h"
#include "tests/harness/unit.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const names[] = {"libnvidia-of-pip.so.13", NULL};

static void install_among_packages(const char *packages, Arena *arena) {
    const char *const folders[] = {"nvidia", "nvidia/cu13", "nvidia/cu13/lib"};
    for (int i = 0; i < COUNT_OF(folders); i++)
        assert_int_equal(mkdir(arena_printf(arena, "%s/%s", packages, folders[i]), S_IRWXU), 0);
    Dl_info maths;
    assert_true(dladdr(dlsym(dlopen("libm.so.6", RTLD_NOW), "cos"), &maths));
    const char *path = arena_printf(arena, "%s/nvidia/cu13/lib/%s", packages, names[0]);
    assert_int_equal(symlink(maths.dli_fname, path), 0);
}

TEST(a_library_is_found_among_the_packages_of_python) {
    ScopedArena arena = {0};
    const char *packages = file_make_scratch(&arena, &(Diag){0});
    double (*cosine)(double) = NULL;
    const Symbol symbols[] = {{"cos", (void *)&cosine}, {NULL}};
    setenv("TGDB_PYTHON", "python3", 1);
    setenv("PYTHONPATH", packages, 1);
    assert_false(library_open_from_toolkit(names, symbols, &(Diag){0}));
    install_among_packages(packages, &arena);
    assert_true(library_open_from_toolkit(names, symbols, &(Diag){0}));
    assert_true(cosine && cosine(0) == 1);
    file_remove_tree(packages);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_is_found_among_the_packages_of_python),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
