#include "format/mlir/dialect.h"

#include "base/map.h"

static const struct {
    const char *signature;
    int results;
} rows[] = {
#include "format/mlir/ops.def"
};

static struct {
    Arena arena;
    Map by_name, by_own_name;
} table;

static void fill_table(void) {
    for (int i = table.by_name.count ? -1 : COUNT_OF(rows) - 1; i >= 0; i--) {
        DialectOp *op = ARENA_NEW(&table.arena, DialectOp, 1);
        const Op *schema = op_of_signature(rows[i].signature);
        bool is_default = str_equal(schema->overloads, "default");
        const char *name = arena_printf(
            &table.arena, "torch.%s%s%s%s", str_starts_with(schema->name, "prims.") ? "" : "aten.",
            schema->name, is_default ? "" : ".", is_default ? "" : schema->overloads);
        *op = (DialectOp){schema, name, rows[i].results, map_get(&table.by_own_name, schema->name)};
        map_put(&table.by_name, &table.arena, name, op);
        map_put(&table.by_own_name, &table.arena, schema->name, op);
    }
}

const DialectOp *dialect_op_named(const char *name) {
    fill_table();
    return map_get(&table.by_name, name);
}

const DialectOp *dialect_overloads_of(const char *own_op) {
    fill_table();
    return map_get(&table.by_own_name, own_op);
}

bool dialect_dtype_of_code(int64_t code, DType *dtype) {
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (code >= 0 && dtypes[*dtype].torch_code == code)
            return true;
    return false;
}
