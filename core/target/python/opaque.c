/* opaque.c: eager PyTorch runs the ops that the reference does not know. */
#include "format/python/python.h"
#include "target/python/job.h"
#include "target/python/targets.h"

/* An opaque node alone in a graph, with its operands as inputs that keep their strides. */
typedef struct Isolation {
    const Node *node;
    Tensor *const *operands;
    Graph *graph;
    int next;
} Isolation;

static Value *input_for_operand(Value *operand, void *context) {
    Isolation *isolation = context;
    Input input = {operand->is_scalar ? ROLE_SCALAR : ROLE_INPUT,
                   .data.tensor = isolation->operands[isolation->next++]};
    ResultType type = {operand->dtype, operand->is_scalar, {operand->rank}};
    Placement placement = {.strides = {operand->rank}};
    for (int dim = 0; dim < operand->rank; dim++) {
        type.shape.dim[dim] = size_of(operand->shape[dim].value);
        placement.strides.dim[dim] = size_of(operand->strides[dim].value);
    }
    return graph_add_input(isolation->graph, &input, &type,
                           operand->rank > 1 && value_is_dense(operand) ? &placement : NULL);
}

static void isolate(Graph *graph, void *context) {
    Isolation *isolation = context;
    graph->is_lowered = true; /* so that the copy takes found sizes as they are */
    Node *copy = graph_copy_node(graph, isolation->node, input_for_operand, isolation);
    VEC_EACH(result, copy->results)
        VEC_PUSH(&graph->arena, graph->outputs, *result);
}

/* Some ops exist only on the device that a graph was traced on, or give other dtypes elsewhere. */
static Target eager_at_home(const Graph *graph) {
    Target own;
    Diag ignored = {0};
    bool is_on_gpu = graph->target && target_find(graph->target, &own, &ignored) &&
                     target_device(&own) == DEVICE_CUDA && !own.kind->uses_own_passes;
    target_find(is_on_gpu ? "eager:cuda" : "eager", &own, &ignored);
    return own;
}

static bool run_opaque(const Node *node, Tensor *const *operands, Tensor **results, void *host,
                       Diag *d) {
    Graph *graph = graph_new();
    Target eager = eager_at_home(node_result(node)->graph);
    Job job = {graph, &eager};
    bool ok = python_check_op(node->op, &graph->arena, d) &&
              graph_try(graph, isolate, &(Isolation){node, operands, graph}, d) &&
              job_send(host, &job, "run_opaque", NULL, d);
    if (ok && !job.reply.header)
        ok = diag_fail_as(d, FAIL_UNAVAILABLE, "eager ended with %s", job.reply.crash.cause);
    for (int i = 0; ok && i < node->results.count && i < job.reply.count; i++)
        results[i] = tensor_share(job.reply.tensors[i]);
    if (ok && json_flag_at(job.reply.header, "is_undetermined"))
        bridge_note_undetermined(host, node->op);
    job_free(&job);
    graph_release(graph);
    return ok || diag_prefix(d, "the opaque op %s: ", node->op->name);
}

static bool is_undetermined(const Node *node, void *host) {
    return bridge_is_undetermined(host, node->op);
}

OpaqueRunner python_opaque_runner(Host *host) {
    return (OpaqueRunner){run_opaque, is_undetermined, host};
}
