#include "format/mlir/dialect.h"

#include "base/map.h"

static const struct {
    const char *signature;
    int results;
} rows[] = {
#include "format/mlir/ops.def"
};

static const struct {
    const char *name;
    int code;
} element_types[DTYPE_COUNT] = {
    [BOOL] = {"i1", 11}, [U8] = {"ui8", 0},           [I8] = {"si8", 1},
    [I16] = {"si16", 2}, [I32] = {"si32", 3},         [I64] = {"si64", 4},
    [F16] = {"f16", 5},  [BF16] = {"bf16", 15},       [F32] = {"f32", 6},
    [F64] = {"f64", 7},  [C64] = {"complex<f32>", 9}, [C128] = {"complex<f64>", 10}};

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

const char *dialect_element_type(DType dtype) {
    return element_types[dtype].name;
}

int dialect_dtype_code(DType dtype) {
    return element_types[dtype].code;
}

bool dialect_dtype_of_code(int64_t code, DType *dtype) {
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (element_types[*dtype].code == code)
            return true;
    return false;
}
