/* read_lists.c: lists and tuples. A list is known by the address of its items. A change makes a new
 * one, to which `Reader.changed_lists` leads from each of the earlier ones. */
#include "format/mlir/site.h"

enum { LONGEST_LIST = 1 << 16 };

static Arg *latest_of(Reader *r, Arg list) {
    uintptr_t address = (uintptr_t)list.items;
    return map_get_bytes(&r->changed_lists, &address, sizeof address);
}

static void lead_to(Reader *r, Arg list, Arg *latest) {
    uintptr_t address = (uintptr_t)list.items;
    map_put_bytes(&r->changed_lists, &r->scratch, &address, sizeof address, latest);
}

Arg reader_latest(Reader *r, Arg arg) {
    return arg.kind == ARG_LIST && latest_of(r, arg) ? *latest_of(r, arg) : arg;
}

/* Changes the first operand, which is also the result if there is one. */
static void change_to(const Site *site, Arg changed) {
    Reader *r = site->r;
    Arg list = operand(site, 0);
    Arg *latest = latest_of(r, list) ? latest_of(r, list) : ARENA_NEW(&r->scratch, Arg, 1);
    *latest = changed;
    lead_to(r, list, latest);
    lead_to(r, changed, latest);
    if (site->s->results.count)
        give(site, changed);
}

static Arg list_operand(const Site *site, int place) {
    return operand_of_kind(site, place, ARG_LIST);
}

/* A copy of `list` with `added` in place of its items from `first` to before `end`. */
static Arg spliced(const Site *site, Arg list, int first, int end, Arg added) {
    int count = list.count - (end - first) + added.count;
    if (count > LONGEST_LIST)
        graph_unsupported(site->r->graph, "a list grows beyond %d items", LONGEST_LIST);
    Arg *items = ARENA_NEW(&site->r->scratch, Arg, count + 1);
    for (int i = 0; i < count; i++)
        items[i] = i < first                 ? list.items[i]
                   : i < first + added.count ? added.items[i - first]
                                             : list.items[i - first - added.count + end];
    return arg_list(items, count);
}

static void refuse_lists(const Site *site, int first) {
    for (int i = first; i < site->operands->count; i++)
        if (site->operands->items[i].kind == ARG_LIST)
            graph_unsupported(site->r->graph, "tgdb has no lists of lists");
}

static Arg list_of_operand(const Site *site, int place) {
    operand(site, place);
    refuse_lists(site, place);
    return arg_list(site->operands->items + place, 1);
}

/* The second operand, which must name an item. */
static int place_in(const Site *site, Arg list) {
    int64_t place = operand_of_kind(site, 1, ARG_INT).size.value;
    graph_require(site->r->graph, place >= -list.count && place < list.count,
                  "%s: the place %lld is out of range", site->s->op, (long long)place);
    return (int)(place < 0 ? place + list.count : place);
}

/* An operand as Python takes the bound of a slice. */
static int bound_in(const Site *site, Arg list, int place, int lowest, int highest) {
    int64_t bound = operand_of_kind(site, place, ARG_INT).size.value;
    bound += bound < 0 ? list.count : 0;
    return bound < lowest ? lowest : bound > highest ? highest : (int)bound;
}

static void pack(const Site *site) {
    if (str_ends_with(site->s->op, "ListConstruct"))
        refuse_lists(site, 0);
    give(site, arg_list(site->operands->items, site->operands->count));
}

static void unpack(const Site *site) {
    Arg list = list_operand(site, 0);
    for (int i = 0; i < list.count; i++)
        give(site, list.items[i]);
}

static void item_of_list(const Site *site) {
    Arg list = list_operand(site, 0);
    give(site, list.items[place_in(site, list)]);
}

static void length(const Site *site) {
    give(site, arg_int(list_operand(site, 0).count));
}

static void sizes(const Site *site) {
    const Value *x = tensor_operand(site);
    Arg list = x->rank ? arg_of_sizes(&site->r->scratch, x->shape, x->rank) : arg_list(NULL, 0);
    give(site, site->operands->count > 1 ? list.items[place_in(site, list)] : list);
}

static void append(const Site *site) {
    Arg list = list_operand(site, 0);
    change_to(site, spliced(site, list, list.count, list.count, list_of_operand(site, 1)));
}

static void insert(const Site *site) {
    Arg list = list_operand(site, 0);
    int place = bound_in(site, list, 1, 0, list.count);
    change_to(site, spliced(site, list, place, place, list_of_operand(site, 2)));
}

static void set_item(const Site *site) {
    Arg list = list_operand(site, 0);
    int place = place_in(site, list);
    change_to(site, spliced(site, list, place, place + 1, list_of_operand(site, 2)));
}

/* Copies a list that is alone. */
static void join(const Site *site) {
    Arg list = list_operand(site, 0);
    Arg more = site->operands->count > 1 ? list_operand(site, 1) : arg_list(NULL, 0);
    give(site, spliced(site, list, list.count, list.count, more));
}

static void repeat(const Site *site) {
    Arg list = list_operand(site, 0);
    int64_t times = operand_of_kind(site, 1, ARG_INT).size.value;
    if (list.count && times > LONGEST_LIST / list.count)
        graph_unsupported(site->r->graph, "a list grows beyond %d items", LONGEST_LIST);
    Args items = {0};
    for (int64_t turn = 0; list.count && turn < times; turn++)
        for (int i = 0; i < list.count; i++)
            VEC_PUSH(&site->r->scratch, items, list.items[i]);
    give(site, arg_list(items.items, items.count));
}

static void slice(const Site *site) {
    Arg list = list_operand(site, 0);
    int64_t step = operand_of_kind(site, 3, ARG_INT).size.value;
    graph_require(site->r->graph, step != 0, "a slice's step cannot be 0");
    int lowest = step < 0 ? -1 : 0, highest = list.count + lowest;
    int bounds[] = {step < 0 ? highest : lowest, step < 0 ? lowest : highest};
    for (int i = 0; i < COUNT_OF(bounds); i++)
        if (operand(site, i + 1).kind != ARG_NONE)
            bounds[i] = bound_in(site, list, i + 1, lowest, highest);
    Args items = {0};
    for (int at = bounds[0]; step < 0 ? at > bounds[1] : at < bounds[1]; at += step < 0 ? -1 : 1)
        if ((at - bounds[0]) % step == 0)
            VEC_PUSH(&site->r->scratch, items, list.items[at]);
    give(site, arg_list(items.items, items.count));
}

static bool has_item(const Site *site, Arg wanted) {
    Arg list = list_operand(site, 0);
    for (int i = 0; i < list.count; i++)
        if (are_equal(site, known(list.items[i]), wanted))
            return true;
    return false;
}

static void contains(const Site *site) {
    give(site, arg_bool(has_item(site, operand(site, 1))));
}

static void any(const Site *site) {
    give(site, arg_bool(has_item(site, arg_bool(true))));
}

static void all(const Site *site) {
    give(site, arg_bool(!has_item(site, arg_bool(false))));
}

static void extreme(const Site *site) {
    Arg list = list_operand(site, 0);
    const Site items = {site->r, site->s, &(Args){(Arg *)list.items, list.count}};
    Size best = operand_of_kind(&items, 0, ARG_INT).size;
    for (int i = 1; i < list.count; i++)
        best =
            (site->variant ? size_max : size_min)(best, operand_of_kind(&items, i, ARG_INT).size);
    give(site, arg_size(best));
}

static void to_tensor(const Site *site) {
    Graph *graph = site->r->graph;
    Arg list = list_operand(site, 0);
    if (list.count == 0)
        graph_unsupported(graph, "tgdb cannot make a tensor of an empty list");
    Arg dtype = arg_dtype(dtype_for_tensor(site, list.items[0]));
    Arg *parts = ARENA_NEW(&site->r->scratch, Arg, list.count);
    for (int i = 0; i < list.count; i++)
        parts[i] = arg_value(GRAPH_CALL(graph, "scalar_tensor", known(list.items[i]), dtype));
    site->r->statements += list.count;
    give(site, arg_value(GRAPH_CALL(graph, "stack", arg_list(parts, list.count))));
}

const PlainOp list_ops[] = {
    {" prim.ListConstruct prim.TupleConstruct ", pack},
    {" prim.ListUnpack prim.TupleUnpack ", unpack},
    {" aten.__getitem__.t prim.TupleIndex ", item_of_list},
    {" aten.len.t ", length},
    {" aten.size aten.size.int aten.sym_size.int ", sizes},
    {" aten.append.t ", append},
    {" aten.insert.t ", insert},
    {" aten._set_item.t ", set_item},
    {" aten.add.t aten.list.t ", join},
    {" aten.mul.left_t ", repeat},
    {" aten.slice.t ", slice},
    {" aten.__contains__.int_list aten.__contains__.str_list ", contains},
    {" aten.any.bool ", any},
    {" aten.all.bool ", all},
    {" prim.min.self_int ", extreme},
    {" prim.max.self_int ", extreme, "largest"},
    {" aten.tensor ", to_tensor},
    {0},
};
