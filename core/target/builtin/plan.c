#include "target/builtin/plan.h"

#include "target/reference.h"

typedef struct Planner {
    Plan *plan;
    const Lowering *lowering;
    const Program *program;
    bool has_script_rewrites; /* which may read around any value */
    struct Wanted {
        int source;
        struct Wanted *next;
    } * *wanted_after; /* by kernel id + 1 */
} Planner;

static void add_view(Planner *p, int role, int id, const Value *value) {
    VEC_PUSH(&p->plan->arena, p->plan->views,
             (PlanView){role, id, p->program->buffer_of[value->root->id], value_layout(value)});
}

static void sort_wanted_by_kernel(Planner *p, const Request *request, Arena *scratch) {
    const Lowering *lowering = p->lowering;
    p->wanted_after = ARENA_NEW(scratch, struct Wanted *, p->program->kernels.count + 1);
    for (int id = 0; id < lowering->source->values.count; id++) {
        const Value *holder = lowering->of_source[id];
        int buffer = holder ? p->program->buffer_of[holder->root->id] : -1;
        if (buffer < 0 || !request_shows(request, lowering->source->values.items[id]))
            continue;
        struct Wanted **list = &p->wanted_after[p->program->buffers.items[buffer].last_writer + 1];
        *list = arena_copy(scratch, &(struct Wanted){id, *list}, 1, sizeof **list);
    }
}

static bool goes_on_with(const Kernel *kernel, const Value *value) {
    VEC_EACH(source, kernel->sources)
        VEC_EACH(operand, (*source)->operands)
            if ((*operand)->root == value->root && (*source)->id > value->node->id)
                return true;
    return false;
}

static Span add_observed(Planner *p, int kernel) {
    int first = p->plan->views.count;
    for (const struct Wanted *one = p->wanted_after[kernel + 1]; one; one = one->next) {
        add_view(p, VIEW_OBSERVED, one->source, p->lowering->of_source[one->source]);
        VEC_LAST(p->plan->views).is_read_as_stored =
            !p->has_script_rewrites && kernel >= 0 &&
            !goes_on_with(p->program->kernels.items[kernel],
                          p->lowering->source->values.items[one->source]);
    }
    return (Span){first, p->plan->views.count - first};
}

static Span add_buffer_list(Plan *plan, const BufferList *list) {
    VEC_EACH(id, *list)
        VEC_PUSH(&plan->arena, plan->words, (Word){.integer = *id});
    return (Span){plan->words.count - list->count, list->count};
}

static void add_code_details(Plan *plan, const Kernel *kernel, Step *step) {
    step->work = work_of(kernel);
    step->params = (Span){plan->words.count, kernel->params.count};
    VEC_EACH(param, kernel->params)
        VEC_PUSH(&plan->arena, plan->words,
                 param->dtype == F64 ? (Word){.real = param->number.re}
                                     : (Word){.integer = param->number.integer});
    step->checks = (Span){plan->checks.count, kernel->nest->checks.count};
    VEC_EACH(instr, kernel->nest->checks) {
        PlanCheck check = {(*instr)->node->source->id};
        snprintf(check.message, sizeof check.message, "%s", check_message(*instr));
        VEC_PUSH(&plan->arena, plan->checks, check);
    }
}

static Span add_factors(Planner *p, const Kernel *kernel) {
    const Node *product = kernel->members.items[0];
    VEC_EACH(factor, product->operands)
        add_view(p, VIEW_OPERAND,
                 buffer_place(&kernel->reads, p->program->buffer_of[(*factor)->root->id]), *factor);
    add_view(p, VIEW_OPERAND, kernel->reads.count, node_result(product));
    return (Span){p->plan->views.count - 3, 3};
}

static void add_step(Planner *p, const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    Plan *plan = p->plan;
    Step step = {.kernel_id = kernel->id,
                 .node = VEC_LAST(kernel->sources)->id,
                 .is_opaque = !kernel->nest,
                 .is_product = kernel->is_for_library && !kernel->is_patched};
    snprintf(step.kernel, sizeof step.kernel, "%s", kernel->name);
    step.reads = add_buffer_list(plan, &launch->reads);
    step.writes = add_buffer_list(plan, &launch->writes);
    if (kernel->nest) {
        add_code_details(plan, kernel, &step);
    } else {
        const Node *node = kernel->members.items[0];
        step.node = node->source->id;
        step.operands = (Span){plan->views.count, node->operands.count};
        VEC_EACH(operand, node->operands)
            add_view(p, VIEW_OPERAND, 0, *operand);
    }
    if (step.is_product)
        step.operands = add_factors(p, kernel);
    step.observed = add_observed(p, kernel->id);
    VEC_PUSH(&plan->arena, plan->steps, step);
}

static Span add_inputs(Planner *p, Arena *scratch) {
    const bool *is_mutated = graph_mutated_inputs(p->lowering->source, scratch);
    int first = p->plan->views.count;
    for (int id = 0; id < p->plan->buffers.count; id++) {
        int input = p->plan->buffers.items[id].input;
        if (input >= 0 && !is_mutated[input])
            add_view(p, VIEW_INPUT, input, p->program->buffers.items[id].value);
    }
    return (Span){first, p->plan->views.count - first};
}

static Span add_results(Planner *p) {
    const Graph *graph = p->program->graph;
    int first = p->plan->views.count;
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i])
            add_view(p, VIEW_OUTPUT, i, graph->outputs.items[i]);
    VEC_EACH(update, graph->updates)
        add_view(p, VIEW_FINAL, node_result(update->input->node->source)->id, update->contents);
    return (Span){first, p->plan->views.count - first};
}

void plan_make(Plan *plan, Lowering *lowering, const Request *request) {
    const Program *program = lowering->program;
    *plan = (Plan){.facts = {lowering->source->outputs.count, lowering->source->values.count}};
    ScopedArena scratch = {0};
    Planner p = {plan, lowering, program};
    VEC_EACH(rewrite, lowering->log)
        p.has_script_rewrites |= rewrite->by->is_from_script && rewrite->pass < PASS_FUSE;
    sort_wanted_by_kernel(&p, request, &scratch);
    VEC_EACH(buffer, program->buffers) {
        const Node *maker = buffer->value->node;
        VEC_PUSH(&plan->arena, plan->buffers,
                 (PlanBuffer){buffer->value->dtype, buffer->slot,
                              maker->input ? node_result(maker->source)->id : -1,
                              value_count(buffer->value).value});
        snprintf(VEC_LAST(plan->buffers).name, sizeof plan->buffers.items->name, "%s",
                 node_name(maker->source));
    }
    plan->facts.before = add_observed(&p, -1);
    if (request->captures)
        plan->facts.inputs = add_inputs(&p, &scratch);
    VEC_EACH(kernel, program->kernels)
        kernel_build_loops(program, *kernel);
    VEC_EACH(launch, program->launches)
        add_step(&p, launch);
    plan->facts.after = add_results(&p);
    plan->rules = lowering_rules_used(lowering, &plan->arena);
    plan->facts.is_timed = request->is_timed;
    if (lowering->pass == PASS_EMIT) {
        Text file = {0};
        emit_file(&file, lowering, NULL);
        plan->source = text_move_to(&file, &plan->arena);
        plan_add_units(plan, lowering, !request->keeps_names);
    }
}

void plan_free(Plan *plan) {
    arena_release(&plan->arena);
    *plan = (Plan){0};
}

void plan_send(Wire *wire, const Plan *plan) {
    wire_put_string(wire, plan->source);
    wire_put_string(wire, plan->rules);
    wire_put(wire, &plan->facts, sizeof plan->facts);
    WIRE_PUT_VEC(wire, plan->units);
    VEC_EACH(unit, plan->units)
        wire_put_string(wire, unit->source);
    WIRE_PUT_VEC(wire, plan->buffers);
    WIRE_PUT_VEC(wire, plan->steps);
    WIRE_PUT_VEC(wire, plan->words);
    WIRE_PUT_VEC(wire, plan->views);
    WIRE_PUT_VEC(wire, plan->checks);
}

void plan_receive(Wire *wire, Plan *plan) {
    *plan = (Plan){0};
    plan->source = wire_get_string(wire, &plan->arena);
    plan->rules = wire_get_string(wire, &plan->arena);
    wire_get(wire, &plan->facts, sizeof plan->facts);
    WIRE_GET_VEC(wire, &plan->arena, plan->units);
    VEC_EACH(unit, plan->units)
        unit->source = wire_get_string(wire, &plan->arena);
    WIRE_GET_VEC(wire, &plan->arena, plan->buffers);
    WIRE_GET_VEC(wire, &plan->arena, plan->steps);
    WIRE_GET_VEC(wire, &plan->arena, plan->words);
    WIRE_GET_VEC(wire, &plan->arena, plan->views);
    WIRE_GET_VEC(wire, &plan->arena, plan->checks);
}
