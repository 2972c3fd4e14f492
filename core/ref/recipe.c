/* recipe.c: elementwise steps that wait until their elements are needed, and then become one
 * formula. */
#include "ref/array.h"

#include <stdlib.h>

struct Recipe {
    Action action;
    Layout shape;
    Array operands[3]; /* broadcast to the shape; each holds a reference */
    int count;
    int steps; /* at most, in a formula that holds it with all the recipes behind it */
};

enum { LAST_STEPS = 2 }; /* what array_assign may add */

static int steps_of(const Store *store) {
    return store->recipe ? store->recipe->steps : 1;
}

static bool makes_bounds(const Action *action, const ErrorModel *model) {
    switch (action->kind) {
    case STEP_CONSTANT:
        return action->constant.bound > 0;
    case STEP_ARITHMETIC:
        return dtype_is_float(action->dtype) && action->prim != P_NEG && action->prim != P_ABS;
    case STEP_CAST:
        return dtype_is_half(action->dtype)
                   ? model->may_skip_half_rounding
                   : (dtype_kind(action->dtype) == KIND_INT || dtype_has(action->dtype, NO_NAN)) &&
                         dtype_is_float(action->from);
    default:
        return action->kind == STEP_LEEWAY || action->kind == STEP_ADOPT;
    }
}

/* Computes the longest operands until the rest fit into one formula. */
static bool shorten(Recipe *recipe, Diag *d) {
    for (;;) {
        Store *longest = NULL;
        recipe->steps = 1;
        for (int i = 0; i < recipe->count; i++) {
            Store *store = recipe->operands[i].store;
            recipe->steps += steps_of(store);
            longest = longest && steps_of(longest) >= steps_of(store) ? longest : store;
        }
        if (recipe->steps <= MAX_STEPS - LAST_STEPS)
            return true;
        if (!store_compute(longest, d))
            return false;
    }
}

Store *store_of_step(Context *context, const Action *action, const Layout *shape,
                     const Array *operands, int count, Diag *d) {
    Recipe *recipe = mem_alloc(sizeof *recipe);
    *recipe = (Recipe){*action, layout_dense(shape->rank, shape->shape), .count = count};
    bool has_bounds = makes_bounds(action, &context->model);
    for (int i = 0; i < count; i++) {
        recipe->operands[i] = (Array){
            operands[i].dtype, layout_broadcast(&operands[i].layout, shape->rank, shape->shape),
            store_share(operands[i].store)};
        has_bounds |= operands[i].store->has_bounds;
    }
    bool keeps_format = action->kind == STEP_COPY && dtype_is_float(operands[0].store->format) &&
                        dtypes[operands[0].store->format].bytes < dtypes[action->dtype].bytes;
    Store *store = mem_alloc(sizeof *store);
    *store = (Store){1,
                     context,
                     context->engine,
                     layout_count(shape),
                     keeps_format ? operands[0].store->format : wide_format(action->dtype),
                     has_bounds && context->tracks_bounds,
                     .recipe = recipe};
    if (shorten(recipe, d))
        return store;
    store_release(store);
    return NULL;
}

Store *store_of_constant(Context *context, DType dtype, const Layout *shape, Estimate x, Diag *d) {
    return store_of_step(context, &(Action){STEP_CONSTANT, dtype, .constant = x}, shape, NULL, 0,
                         d);
}

Layout store_shape(const Store *store) {
    return store->recipe ? store->recipe->shape : layout_dense(1, &store->count);
}

void recipe_free(Recipe *recipe) {
    for (int i = 0; recipe && i < recipe->count; i++)
        array_release(&recipe->operands[i]);
    free(recipe);
}

/* Moves `number` row-major places on in the space, and notes how far that takes each index. */
static bool advance(const Space *space, const int64_t *strides, int64_t number, int64_t times,
                    int64_t *reach, int64_t *moved) {
    *moved = 0;
    for (int dim = space->rank - 1; dim >= 0 && number > 0; dim--) {
        int64_t index = number % space->shape[dim];
        number /= space->shape[dim];
        *moved += index * strides[dim];
        reach[dim] += index * times;
        if (reach[dim] >= space->shape[dim])
            return false;
    }
    return number == 0;
}

/* A view of a recipe's result, as a view of one of its operands. False if no strides give that. */
static bool through(const Layout *view, const Layout *operand, Layout *result) {
    Layout merged = *operand;
    Space space = space_of(operand, (int64_t *[]){merged.strides}, 1);
    int64_t reach[MAX_RANK] = {0};
    *result = *view;
    bool ok = advance(&space, merged.strides, view->offset, 1, reach, &result->offset);
    result->offset += operand->offset;
    for (int dim = 0; ok && dim < view->rank; dim++)
        ok = advance(&space, merged.strides, view->shape[dim] > 1 ? view->strides[dim] : 0,
                     view->shape[dim] - 1, reach, &result->strides[dim]);
    return ok;
}

/* The operands of the array's recipe, as the array sees them. False if it has none, or is better
 * computed first. */
static bool open_recipe(const Array *array, Array operands[3]) {
    const Recipe *recipe = array->store->recipe;
    if (!recipe || layout_count(&array->layout) == 0)
        return false;
    bool is_free = recipe->action.kind == STEP_COPY || recipe->count == 0;
    if (!is_free && layout_count(&array->layout) > array->store->count)
        return false;
    for (int i = 0; i < recipe->count; i++) {
        operands[i] = recipe->operands[i];
        if (!through(&array->layout, &recipe->operands[i].layout, &operands[i].layout))
            return false;
    }
    return true;
}

static Array behind_copies(const Array *array) {
    Array own = *array, operands[3];
    while (open_recipe(&own, operands) && own.store->recipe->action.kind == STEP_COPY) {
        own.layout = operands[0].layout;
        own.store = operands[0].store;
    }
    return own;
}

Array array_resolved(const Array *array, Diag *d) {
    Array own = behind_copies(array);
    store_share(own.store);
    if (!store_compute(own.store, d))
        array_release(&own);
    return own;
}

Array array_before_roundings(const Array *array, Leeway *roundings, Diag *d) {
    Array own = behind_copies(array);
    const Recipe *recipe = own.store->recipe;
    Context *context = own.store->context;
    *roundings = (Leeway){0};
    if (!recipe || recipe->action.kind != STEP_LEEWAY || recipe->action.leeway.roundings == 0 ||
        context->model.perturbation_seed)
        return array_resolved(&own, d);
    Action action = recipe->action;
    action.omits_relative_error = true;
    *roundings = action.leeway;
    own.store = store_of_step(context, &action, &recipe->shape, recipe->operands, 1, d);
    if (own.store && !store_compute(own.store, d))
        array_release(&own);
    return own;
}

/* A formula in the making. Its views point into the stores, so it holds a reference to each. */
typedef struct Builder {
    Formula formula;
    Array sources[MAX_STEPS]; /* by step; without a store for the last ones */
    Diag *diag;
} Builder;

static bool is_same_array(const Array *a, const Array *b) {
    return a->store == b->store && a->layout.offset == b->layout.offset &&
           !memcmp(a->layout.strides, b->layout.strides, (size_t)a->layout.rank * sizeof(int64_t));
}

static int add_step(Builder *b, const FormulaStep *step, const Array *source) {
    int place = b->formula.step_count++;
    b->formula.steps[place] = *step;
    b->sources[place] = source ? *source : (Array){0};
    if (source)
        store_share(source->store);
    return place;
}

static int add_array(Builder *b, const Array *array);

/* Computing one operand may compute this very recipe, and so free the others. */
static int add_recipe(Builder *b, const Array *array, Array operands[3]) {
    FormulaStep step = {array->store->recipe->action, {-1, -1, -1}};
    int count = array->store->recipe->count;
    bool ok = true;
    for (int i = 0; i < count; i++)
        store_share(operands[i].store);
    for (int i = 0; ok && i < count; i++)
        ok = (step.operands[i] = add_array(b, &operands[i])) >= 0;
    for (int i = 0; i < count; i++)
        array_release(&operands[i]);
    if (step.action.kind == STEP_LOAD)
        step.view = array_view(array, &array->layout);
    return !ok ? -1 : step.action.kind == STEP_COPY ? step.operands[0] : add_step(b, &step, array);
}

/* Gives the step that has its elements, or -1 on failure. */
static int add_array(Builder *b, const Array *array) {
    for (int place = 0; place < b->formula.step_count; place++)
        if (is_same_array(&b->sources[place], array))
            return place;
    Array operands[3];
    if (open_recipe(array, operands))
        return add_recipe(b, array, operands);
    if (!store_compute(array->store, b->diag))
        return -1;
    return add_step(b, &(FormulaStep){{STEP_LOAD}, {-1, -1, -1}, array_view(array, &array->layout)},
                    array);
}

/* Orders the dims of both by the strides of `to`, so that it is written from start to end. False,
 * with nothing changed, if some element of it may be written twice. */
static bool order_dims(Layout *to, Layout *from) {
    Layout sorted[] = {*to, *from};
    int64_t reach = 0;
    for (int dim = 0; dim < to->rank; dim++) {
        int place = 0;
        for (int other = 0; other < to->rank; other++)
            place += to->strides[other] > to->strides[dim] ||
                     (to->strides[other] == to->strides[dim] && other < dim);
        sorted[0].shape[place] = sorted[1].shape[place] = to->shape[dim];
        sorted[0].strides[place] = to->strides[dim];
        sorted[1].strides[place] = from->strides[dim];
    }
    for (int dim = to->rank - 1; dim >= 0; dim--) {
        if (sorted[0].shape[dim] > 1 && sorted[0].strides[dim] <= reach)
            return false;
        reach += sorted[0].strides[dim] * (sorted[0].shape[dim] - 1);
    }
    *to = sorted[0];
    *from = sorted[1];
    return true;
}

static void run_formula(Formula *formula, const Array *to, bool is_in_order) {
    Context *context = to->store->context;
    int64_t *strides[MAX_STEPS + 1] = {formula->result.strides};
    int count = 1;
    formula->result = array_view(to, &to->layout);
    for (int place = 0; place < formula->step_count; place++)
        if (formula->steps[place].action.kind == STEP_LOAD)
            strides[count++] = formula->steps[place].view.strides;
    formula->space = space_of(&to->layout, strides, count);
    formula->span = is_in_order ? formula->space.count : to->store->engine->kind->span;
    formula->model = context->model;
    formula->tracks_bounds = context->tracks_bounds;
    context->model.draws += (uint64_t)formula->space.count * 2 * MAX_STEPS;
    size_t size = offsetof(Formula, steps) + (size_t)formula->step_count * sizeof(FormulaStep);
    engine_run(to->store->engine,
               (Job){JOB_FORMULA, formula, size, divided_up(formula->space.count, formula->span),
                     formula->space.count});
}

static bool assign_real(Array to, Array from, const Action *last, Diag *d) {
    from.layout = layout_broadcast(&from.layout, to.layout.rank, to.layout.shape);
    bool may_repeat = !order_dims(&to.layout, &from.layout);
    Builder b; /* large, and only its used part is set */
    b.formula.step_count = 0;
    b.diag = d;
    int result = add_array(&b, &from);
    if (result >= 0 && last) {
        int held = last->kind == STEP_ADOPT ? add_array(&b, &to) : -1;
        add_step(&b, &(FormulaStep){*last, {result, held, -1}}, NULL);
    }
    if (result >= 0)
        run_formula(&b.formula, &to, may_repeat);
    for (int place = 0; place < b.formula.step_count; place++)
        store_release(b.sources[place].store);
    return result >= 0 && interrupt_check(d);
}

bool array_assign(const Array *to, const Array *from, const Action *last, Diag *d) {
    bool ok = true;
    for (int part = 0; ok && layout_count(&to->layout) > 0 && part < dtype_parts(to->dtype); part++)
        ok = assign_real(array_part(to, part), array_part(from, part), last, d);
    return ok;
}

bool store_compute(Store *store, Diag *d) {
    if (!store->recipe)
        return true;
    Array self = {store->recipe->action.dtype, store->recipe->shape, store};
    ScopedArray computed = array_copied(&self, store->format, d);
    if (!computed.store)
        return false;
    Store *spare = computed.store;
    store->values = spare->values;
    store->own = spare->own;
    store->bounds = spare->bounds;
    spare->own = spare->bounds = (Memory){0};
    recipe_free(store->recipe);
    store->recipe = NULL;
    return true;
}
