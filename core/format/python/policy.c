/* policy.c: what a stranger's graph may call and set in PyTorch. */
#include "format/python/writer.h"

#include <string.h>

static bool names_own_namespace(const Op *op) { /* one of PyTorch's */
    return str_starts_with(op->name, "aten.") || str_starts_with(op->name, "prims.") ||
           str_starts_with(op->name, "quantized_decomposed.");
}

bool op_is_custom(const Op *op) {
    const char *dot = strchr(op->name, '.');
    return op->prim == P_OPAQUE && dot && strchr(dot + 1, '.') && !names_own_namespace(op);
}

void op_print_python_path(Text *out, const Op *op) {
    bool has_namespace = op_is_custom(op) || names_own_namespace(op);
    const char *usual = str_equal(op->name, "zeros_and_scatter") ? "flex_lib." : "aten.";
    text_printf(out, "%s%s", has_namespace ? "" : usual, op->name);
}

bool python_check_op(const Op *op, Arena *arena, Diag *d) {
    static const char refused[] =
        " from_file save load set_ set set_data resize_ resize_as_ _print print warn "
        "record_stream _backward backward _make_dep_token ";
    bool is_harmless = !str_starts_with(op->name, "tg.");
    for (char *rest = arena_strdup(arena, op->name); op->prim == P_OPAQUE && rest;) {
        const char *part = strsep(&rest, ".");
        is_harmless &= *part && !str_starts_with(part, "__") && !str_is_listed(refused, part);
    }
    if (is_harmless)
        return true;
    return op->prim == P_OPAQUE
               ? diag_fail(d, "the opaque op %s is not one that a graph may call", op->name)
               : diag_fail_as(d, FAIL_UNAVAILABLE, "PyTorch has no primitive %s", op->name);
}

bool op_writes_to_copies(const Op *op) {
    const Param *last = op->params.count ? &op->params.items[op->params.count - 1] : NULL;
    return op->prim == P_OPAQUE && last && last->is_keyword &&
           str_equal(last->name, "written_places");
}

bool python_may_set(const Option *option) {
    static const char *const with_text[] = {"precision", "_backend", "_backends", "_space",
                                            "_flag",     "_ONLY",    "_passes"};
    bool may = option->value.kind != ARG_STRING && option->value.kind != ARG_LIST;
    for (int i = 0; i < COUNT_OF(with_text); i++)
        may |= option->value.kind == ARG_STRING && str_ends_with(option->name, with_text[i]) &&
               !strpbrk(option->value.string, " /.$;`");
    return may;
}
