/* Gatherv, scatterv, alltoallv and alltoallw, in which only its two ends know a block's size. Short
 * blocks are put in cells of one size (see plan.h), which an algorithm for equal blocks carries and
 * so combines. Long blocks then go directly. No counts need travel ahead of the data. */
#include "algorithms/parts.h"

static const span nothing = {AREA_SCRATCH, 0, 0};

static blocks claim_cells(plan *p, const task *x, int count)
{
    const size_t each = LABEL_BYTES + x->cell;
    return equal_blocks(plan_scratch(p, (size_t)count * each), each);
}

static void carry(plan *p, const task *x, const blocks *leaving, const blocks *arriving)
{
    const coll_traits *const c = traits_of(x->carrier->collective);
    task equal = *x;
    equal.ins = c->personal ? *leaving : (blocks){0};
    equal.outs = c->collects ? *arriving : (blocks){0};
    equal.in = leaving->whole;
    equal.out = arriving->whole;
    equal.bytes = leaving->each;
    x->carrier->build(p, &equal);
}

static void enclose_all(plan *p, const task *x, const blocks *cells)
{
    for (batch b = plan_batch(p, 0, x->ranks); b.first < b.end; b.first++)
        plan_enclose(p, block(cells, b.first),
                     b.first == x->rank ? nothing : block(&x->ins, b.first));
}

static void send_if_long(plan *p, const task *x, int peer, span from)
{
    if (from.bytes > x->cell)
        plan_send(p, peer, from);
}

static void gatherv_in_cells(plan *p, const task *x)
{
    const bool is_root = x->rank == x->root;
    const blocks own = claim_cells(p, x, 1), all = claim_cells(p, x, is_root ? x->ranks : 0);
    if (plan_round(p))
        plan_enclose(p, own.whole, is_root ? nothing : x->in);
    carry(p, x, &own, &all);
    for (batch b = plan_batch(p, 1, is_root ? x->ranks : 1); b.first < b.end; b.first++) {
        const int peer = ahead(x->root, b.first, x->ranks);
        plan_disclose(p, peer, block(&x->outs, peer), block(&all, peer));
    }
    if (!plan_round(p))
        return;
    if (is_root)
        plan_copy(p, block(&x->outs, x->rank), x->in);
    else
        send_if_long(p, x, x->root, x->in);
}

static void scatterv_in_cells(plan *p, const task *x)
{
    const bool is_root = x->rank == x->root;
    const blocks own = claim_cells(p, x, 1), all = claim_cells(p, x, is_root ? x->ranks : 0);
    if (is_root)
        enclose_all(p, x, &all);
    carry(p, x, &all, &own);
    for (batch b = plan_batch(p, 1, is_root ? x->ranks : 1); b.first < b.end; b.first++) {
        const int peer = ahead(x->root, b.first, x->ranks);
        send_if_long(p, x, peer, block(&x->ins, peer));
    }
    if (!plan_round(p))
        return;
    if (is_root)
        plan_copy(p, x->out, block(&x->ins, x->rank));
    else
        plan_disclose(p, x->root, x->out, own.whole);
}

/* A rank opens its own cell too, which has only the label, so that all ranks read the same labels.
 */
static void alltoallv_in_cells(plan *p, const task *x)
{
    const blocks leaving = claim_cells(p, x, x->ranks), arriving = claim_cells(p, x, x->ranks);
    enclose_all(p, x, &leaving);
    carry(p, x, &leaving, &arriving);
    for (batch b = plan_batch(p, 1, x->ranks); b.first < b.end; b.first++) {
        const int source = ahead(x->rank, b.first, x->ranks);
        const int target = behind(x->rank, b.first, x->ranks);
        plan_disclose(p, source, block(&x->outs, source), block(&arriving, source));
        send_if_long(p, x, target, block(&x->ins, target));
    }
    if (!plan_round(p))
        return;
    plan_disclose(p, x->rank, nothing, block(&arriving, x->rank));
    plan_copy(p, block(&x->outs, x->rank), block(&x->ins, x->rank));
}

static estimate cost_with(const setting *s, formula *direct, size_t sides)
{
    const size_t each = LABEL_BYTES + s->cell;
    setting full = *s; /* an empty block has a cell too */
    full.partners = full.segment = 0;
    estimate e = part_cost(&full, s->carrier, s->ranks, each, false);
    e.work += sides * s->ranks * (STEP_TIME + each * COPY_PER_BYTE);
    e.scratch += sides * s->ranks * each;
    if (s->bytes <= s->cell)
        return e;
    estimate rest = direct(s);
    rest.lead -= shorter(rest.lead, e.lead); /* most long blocks leave before the cells arrive */
    return then(e, rest);
}

static estimate rooted_cost(const setting *s)
{
    return cost_with(s, star_cost, 1);
}

static estimate exchange_cost(const setting *s)
{
    return cost_with(s, all_at_once_cost, 2);
}

#define IN_CELLS(descriptor) .parameters[PARAMETER_CELL] = {true, 64}, .carrier = &descriptor

ALGORITHM(GATHERV, binomial, gatherv_in_cells, rooted_cost, 0, IN_CELLS(GATHER_binomial));
ALGORITHM(GATHERV, node_linear, gatherv_in_cells, rooted_cost, 0, IN_CELLS(GATHER_node_linear),
          OVER(GATHER_linear));
ALGORITHM(GATHERV, node_binomial, gatherv_in_cells, rooted_cost, 0, IN_CELLS(GATHER_node_binomial),
          OVER(GATHER_binomial));
ALGORITHM(SCATTERV, binomial, scatterv_in_cells, rooted_cost, 0, IN_CELLS(SCATTER_binomial));
ALGORITHM(SCATTERV, node_linear, scatterv_in_cells, rooted_cost, 0, IN_CELLS(SCATTER_node_linear),
          OVER(SCATTER_linear));
ALGORITHM(SCATTERV, node_binomial, scatterv_in_cells, rooted_cost, 0,
          IN_CELLS(SCATTER_node_binomial), OVER(SCATTER_binomial));
/* The runner cuts the segments, since it alone sees the labels. */
ALGORITHM(ALLTOALLV, bruck, alltoallv_in_cells, exchange_cost, 0, IN_CELLS(ALLTOALL_bruck),
          RADIX(2), SEGMENT(0), WHEN(apart));
ALGORITHM(ALLTOALLV, node_linear, alltoallv_in_cells, exchange_cost, 0,
          IN_CELLS(ALLTOALL_node_linear), BY_NODE, SEGMENT(0), WHEN(apart));
ALGORITHM(ALLTOALLW, bruck, alltoallv_in_cells, exchange_cost, 0, IN_CELLS(ALLTOALL_bruck),
          RADIX(2), SEGMENT(0), WHEN(apart));
ALGORITHM(ALLTOALLW, node_linear, alltoallv_in_cells, exchange_cost, 0,
          IN_CELLS(ALLTOALL_node_linear), BY_NODE, SEGMENT(0), WHEN(apart));
ALGORITHM(ALLTOALLV, node_bruck, alltoallv_in_cells, exchange_cost, 0,
          IN_CELLS(ALLTOALL_node_bruck), OVER(ALLTOALL_bruck), RADIX(2), SEGMENT(0),
          WHEN(equal_and_apart));
ALGORITHM(ALLTOALLW, node_bruck, alltoallv_in_cells, exchange_cost, 0,
          IN_CELLS(ALLTOALL_node_bruck), OVER(ALLTOALL_bruck), RADIX(2), SEGMENT(0),
          WHEN(equal_and_apart));
