/* input.c: adding inputs, and the storages under strided ones. */
#include "ir/call.h"

#include <inttypes.h>
#include <string.h>

Data graph_copy_data(Graph *graph, Data data) {
    data.file = arena_strdup(&graph->arena, data.file);
    data.key = arena_strdup(&graph->arena, data.key);
    if (data.tensor)
        graph_own(graph, tensor_share(data.tensor));
    return data;
}

/* What lies between the elements of a strided input is the user's data, and no part of the graph.
 */
static bool keep_strided_input(const Value *input, Diag *d) {
    Tensor *memory = input->root->node->input->data.tensor,
           *elements = input->node->input->data.tensor;
    if (!memory->lender || memory->count <= elements->count)
        return true;
    if (!tensor_keep(memory, d) || !tensor_fetch(elements, d))
        return false;
    Layout layout = value_layout(input);
    memset(memory->bytes, 0, tensor_byte_count(memory));
    tensor_scatter(memory, &layout, elements);
    return true;
}

bool graph_keep_data(const Graph *graph, int64_t most_elements, Diag *d) {
    VEC_EACH(value, graph->values) {
        const Input *input = (*value)->node->input;
        if (!input || !input->data.tensor || input->is_implicit ||
            input->data.tensor->count > most_elements)
            continue;
        const Input *root = (*value)->root->node->input;
        if ((root->is_implicit && !keep_strided_input(*value, d)) ||
            !tensor_keep(root->data.tensor, d))
            return false;
    }
    return true;
}

static Node *append_input(Graph *graph, Input input, Value *storage) {
    Arg *args = ARENA_NEW(&graph->arena, Arg, 1);
    args[0] = arg_value(storage);
    input.data = graph_copy_data(graph, input.data);
    Node *node = graph_append(graph, op_of_prim(P_INPUT), args);
    node->input = arena_copy(&graph->arena, &input, 1, sizeof input);
    node->is_on_host |= input.is_on_host;
    return node;
}

/* How many elements a storage needs to hold the input. */
static Size extent_of(Graph *graph, const Shape *shape, const Placement *placement) {
    graph_require(graph, placement->strides.rank == shape->rank, "%d strides do not fit rank %d",
                  placement->strides.rank, shape->rank);
    graph_require(graph, placement->offset.value >= 0, "an offset cannot be negative");
    Size last = placement->offset;
    for (int dim = 0; dim < shape->rank; dim++) {
        Size stride = placement->strides.dim[dim];
        graph_require(graph, stride.value >= 0, "a stride cannot be negative");
        last = size_add(last, size_mul(stride, size_offset(shape->dim[dim], -1)));
    }
    return shape_count(shape).value == 0 ? size_of(0) : size_offset(last, 1);
}

/* Leaves `input` with its elements in logical order. */
static Tensor *implicit_memory(Graph *graph, Input *input, DType dtype, const Layout *layout,
                               Size extent) {
    Data *data = &input->data;
    Tensor *memory = data->tensor;
    if (data->is_storage) {
        graph_require(graph, memory->count == extent.value, "the memory does not fit the strides");
        data->tensor = graph_own(graph, tensor_gather_later(memory, layout, graph->diag));
        data->is_storage = false;
        return memory;
    }
    memory = graph_own(graph, tensor_new(dtype, 1, &extent.value, graph->diag));
    if (data->kind == DATA_ZEROS)
        return memory;
    if (!tensor_fetch(data->tensor, graph->diag))
        graph_rethrow(graph);
    tensor_scatter(memory, layout, data->tensor);
    return memory;
}

static Value *add_implicit_storage(Graph *graph, Input *input, const ResultType *type,
                                   const Placement *placement, Size extent) {
    Layout layout = {.rank = type->shape.rank, .offset = placement->offset.value};
    shape_values(&type->shape, layout.shape);
    shape_values(&placement->strides, layout.strides);
    Input storage = {.role = input->role, .is_on_host = input->is_on_host, .is_implicit = true};
    storage.data.tensor = implicit_memory(graph, input, type->dtype, &layout, extent);
    Value *value =
        graph_add_input(graph, &storage, &(ResultType){type->dtype, .shape = SHAPE(extent)}, NULL);
    value_set_serial_name(value, "memory");
    return value;
}

Value *graph_add_input(Graph *graph, const Input *input, const ResultType *type,
                       const Placement *placement) {
    if (!placement) {
        Node *node = append_input(graph, *input, NULL);
        Value *value = node_add_fresh(graph, node, type->dtype, &type->shape, NULL);
        value->is_scalar = type->is_scalar;
        return value;
    }
    Size extent = extent_of(graph, &type->shape, placement);
    Value *storage = placement->storage;
    Input view = *input;
    if (!storage)
        storage = add_implicit_storage(graph, &view, type, placement, extent);
    graph_require(graph, storage->dtype == type->dtype, "the storage holds %s, not %s",
                  dtype_name(storage->dtype), dtype_name(type->dtype));
    graph_require(graph, extent.value <= value_count(storage).value,
                  "the input reaches element %" PRId64 " of a storage of only %" PRId64,
                  extent.value - 1, value_count(storage).value);
    return node_add_view(append_input(graph, view, storage), storage, &type->shape,
                         placement->strides.dim, placement->offset);
}
