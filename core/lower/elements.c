#include "lower/elements.h"

#include "ir/prim.h"

Instr *add_constant(NestBuilder *b, Number number, DType dtype) {
    return nest_add(b, (Instr){I_CONSTANT, .dtype = dtype, .number = number_cast(number, dtype)});
}

Instr *add_index(NestBuilder *b, Index index) {
    if (index.count == 0 && !index.offset.expression)
        return add_constant(b, number_int(index.offset.value), I64);
    return nest_add(b, (Instr){I_INDEX, .dtype = I64, .index = index});
}

Instr *add_apply(NestBuilder *b, Prim prim, Instr *x, Instr *y) {
    return nest_add(b, (Instr){I_APPLY, .dtype = prim_gives_truth(prim) ? BOOL : x->dtype,
                               .prim = prim, .in = {x, y}});
}

Instr *add_cast(NestBuilder *b, Instr *x, DType dtype) {
    return x->dtype == dtype ? x : nest_add(b, (Instr){I_CAST, .dtype = dtype, .in = {x}});
}

Instr *add_select(NestBuilder *b, Instr *condition, Instr *x, Instr *y) {
    return nest_add(b, (Instr){I_SELECT, .dtype = x->dtype, .in = {condition, x, y}});
}

Index buffer_address(NestBuilder *b, const Value *root, Index address, int part) {
    return index_add(b->arena, index_constant(size_of(part)), address,
                     size_of(dtype_parts(root->dtype)));
}

static Number part_of(Number number, int part) {
    return number.kind == KIND_COMPLEX ? number_float(part ? number.im : number.re) : number;
}

static Instr *constant_element(NestBuilder *b, const Node *node, int part) {
    Arg written = node->args[0];
    DType dtype = node_result(node)->dtype;
    if (written.kind == ARG_INT && written.size.expression && part == 0)
        return add_cast(b, add_index(b, index_constant(written.size)), dtype_part(dtype));
    return add_constant(b, part_of(number_cast(arg_number(written), dtype), part),
                        dtype_part(dtype));
}

/* Reads each part that the index can fall in, at a clamped place, and selects among them. */
static Instr *cat_element(NestBuilder *b, const Node *node, Point point, int part) {
    int dim = (int)node->args[1].size.value, rank = node_result(node)->rank;
    Index along = point.at[dim];
    Range range = index_range(along);
    Instr *chosen = NULL;
    Size start = size_of(0);
    VEC_EACH(operand, node->operands) {
        Size length = (*operand)->shape[dim];
        bool is_out_of_reach =
            size_surely_less(range.high, start) ||
            size_surely_less(size_offset(size_add(start, length), -1), range.low);
        if (length.value > 0 && !is_out_of_reach) {
            Index within = index_add(b->arena, along, index_constant(start), size_of(-1));
            point.at[dim] = index_clamp(b, within, length);
            Instr *next = element_of(b, *operand, &point, rank, part);
            if (chosen) {
                Instr *place = add_index(b, within);
                Instr *is_before = add_apply(b, P_LT, place, add_constant(b, number_int(0), I64));
                next = add_select(b, is_before, chosen, next);
            }
            chosen = next;
        }
        start = size_add(start, length);
    }
    return chosen;
}

static Index checked_index(NestBuilder *b, Instr *index, Size size) {
    Index known =
        index->kind == I_CONSTANT ? index_constant(size_of(index->number.integer)) : index->index;
    if ((index->kind == I_CONSTANT || index->kind == I_INDEX) && index_is_surely_below(known, size))
        return known;
    return index_of(b->arena, nest_add(b, (Instr){I_BOUND, .dtype = I64, .in = {index},
                                                  .size = size, .range = range_below(size)}));
}

Point element_indices(NestBuilder *b, const Node *node, const Point *point, int rank) {
    const Value *indexed = node->operands.items[0];
    Point picked = {0};
    for (int dim = 0; dim < indexed->rank; dim++)
        picked.at[dim] = checked_index(
            b, element_of(b, node->operands.items[1 + dim], point, rank, 0), indexed->shape[dim]);
    return picked;
}

static Instr *element_at(NestBuilder *b, const Value *root, Index address, int part);

/* An operand that is laid out like the result shares its address, which saves taking that apart. */
static Instr *operand_element(NestBuilder *b, const Node *node, int index, Index address,
                              int part) {
    const Value *operand = node->operands.items[index], *result = node_result(node);
    int64_t count = value_count(operand).value;
    if (count == 1 || (count == value_count(result).value && value_is_surely_row_major(operand)))
        return element_at(
            b, operand->root,
            index_add(b->arena, index_constant(operand->offset), address, size_of(count > 1)),
            part);
    const Value *shaped = node_prim(node) == P_RESHAPE ? operand : result;
    Point point = point_at_address(b, shaped, address);
    return element_of(b, operand, &point, shaped->rank, part);
}

static Instr *elementwise_element(NestBuilder *b, const Node *node, Index address, int part) {
    Prim prim = node_prim(node);
    if (prim == P_COMPLEX || prim == P_PART)
        return prim == P_COMPLEX ? operand_element(b, node, part, address, 0)
                                 : operand_element(b, node, 0, address, node->args[1].flag);
    Instr *x[3] = {0};
    for (int i = 0; i < node->operands.count; i++)
        x[i] = operand_element(b, node, i, address,
                               dtype_is_complex(node->operands.items[i]->dtype) ? part : 0);
    if (prim == P_CHECK)
        nest_add(b, (Instr){I_CHECK, .in = {x[1]}});
    if (prim == P_WHERE)
        return add_select(b, x[0], x[1], x[2]);
    if (prim == P_CAST)
        return add_cast(b, x[0], node_result(node)->dtype);
    return prim_is_arithmetic(prim) ? add_apply(b, prim, x[0], x[1]) : x[0];
}

static Instr *compute(NestBuilder *b, const Value *root, Index address, int part) {
    const Node *node = root->node;
    Point point;
    switch (node_prim(node)) {
    case P_CONST:
        return constant_element(b, node, part);
    case P_IOTA:
        return add_index(b, address);
    case P_CAT:
        return cat_element(b, node, point_at_address(b, root, address), part);
    case P_GATHER:
        point = point_at_address(b, root, address);
        point = element_indices(b, node, &point, root->rank);
        return element_of(b, node->operands.items[0], &point, node->operands.items[0]->rank, part);
    default:
        return elementwise_element(b, node, address, part);
    }
}

static Tag tag_of(const Value *root, int part) {
    return (Tag){root->id, size_of(part)};
}

static const Index whole_row = {{-1, NULL}, 0, NULL};

void element_set_row_value(NestBuilder *b, const Value *root, Instr *instr) {
    nest_remember(b, tag_of(root, 0), whole_row, instr);
}

Instr *element_computed(NestBuilder *b, const Value *root, Index address, int part) {
    Instr *known = nest_recall(b, tag_of(root, 0), whole_row);
    if (known || (known = nest_recall(b, tag_of(root, part), address)))
        return known;
    const Node *reader = b->node;
    b->node = root->node;
    known = compute(b, root, address, part);
    b->node = reader;
    return nest_remember(b, tag_of(root, part), address, known);
}

static Instr *fetch(NestBuilder *b, const Value *root, Index address, int part) {
    DType dtype = dtype_part(root->dtype);
    if (!is_passed_by_value(root))
        return nest_add(b,
                        (Instr){I_LOAD, .dtype = dtype, .buffer = b->program->buffer_of[root->id],
                                .index = buffer_address(b, root, address, part)});
    if (root->has_size)
        return add_index(b, index_constant(root->size));
    Number number = part_of(tensor_get(root->node->input->data.tensor, 0), part);
    Instr *scalar = nest_add(b, (Instr){I_SCALAR, .dtype = dtype, .number = number});
    scalar->node = root->node;
    return scalar;
}

static Instr *element_at(NestBuilder *b, const Value *root, Index address, int part) {
    int maker = b->program->kernel_of[root->node->id];
    if (!root->node->input && (maker < 0 || maker == b->kernel->id))
        return element_computed(b, root, address, part);
    Instr *known = nest_recall(b, tag_of(root, part), address);
    return known ? known
                 : nest_remember(b, tag_of(root, part), address, fetch(b, root, address, part));
}

Instr *element_of(NestBuilder *b, const Value *value, const Point *point, int rank, int part) {
    return element_at(b, value->root, point_address(b, value, point, rank), part);
}
