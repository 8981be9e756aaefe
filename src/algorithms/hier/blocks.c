/* Gather, scatter, allgather(v) and reduce_scatter(_block) in two levels. The pieces of a slice lie
 * in scratch by position, so that those of a node travel as one message. Where that is how the
 * user's buffer has them already, it is used instead. */
#include "algorithms/hier/pieces.h"

/* Of equal blocks. */
static size_t piece_bytes(const levels *l, size_t i)
{
    return pieces_by_position(l, i).each;
}

static bool lies_by_position(const levels *l)
{
    return l->in_order && l->slices == 1;
}

static blocks each_piece(const levels *l, size_t i)
{
    const blocks all = pieces_by_position(l, i);
    return blocks_in(l->sets.bytes ? set_for(l, i, all.whole.bytes) : users(l->x)->whole, all);
}

static blocks all_pieces(const levels *l, size_t i)
{
    return by_node(l, each_piece(l, i));
}

static span node_pieces(const levels *l, size_t i)
{
    const blocks all = all_pieces(l, i);
    return users(l->x)->whole.bytes ? block(&all, l->node)
                                    : set_for(l, i, piece_bytes(l, i) * (size_t)l->size);
}

static void rearrange(plan *p, const levels *l, size_t i, bool packing)
{
    if (lies_by_position(l) || !users(l->x)->whole.bytes)
        return;
    const blocks by_position = each_piece(l, i);
    for (batch b = plan_batch(p, 0, l->x->ranks); b.first < b.end; b.first++) {
        const span packed = block(&by_position, b.first);
        const span spread = piece_of(l, block(users(l->x), rank_at(l, b.first)), i);
        plan_copy(p, packing ? packed : spread, packing ? spread : packed);
    }
}

static void move_in_stages(plan *p, const task *given, const stages *s)
{
    task x = *given;
    levels l = levels_of(&x);
    if (!cut_into_pieces(p, &x, &l))
        return;
    if (!users(&x)->whole.bytes)
        claim_sets(p, &l, l.slices, leads(&l) ? (size_t)l.size * piece_bytes(&l, 0) : 0);
    else if (!lies_by_position(&l))
        claim_sets(p, &l, l.slices, pieces_by_position(&l, 0).whole.bytes);
    run_stages(p, &l, l.slices, s);
}

static void lift_pieces(plan *p, const levels *l, size_t i)
{
    if (!plan_round(p))
        return;
    const blocks all = each_piece(l, i);
    if (l->cuts)
        node_gatherv(p, l, &all, piece_of(l, l->x->in, i));
    else
        node_gather(p, l, node_pieces(l, i), piece_of(l, l->x->in, i));
}

static void collect(plan *p, const levels *l, size_t i)
{
    task part = task_between(l);
    part.bytes = piece_bytes(l, i);
    part.in = node_pieces(l, i);
    part.outs = all_pieces(l, i);
    part.out = part.outs.whole;
    l->x->between(p, &part);
}

static void unpack(plan *p, const levels *l, size_t i)
{
    rearrange(p, l, i, false);
}

static void gather_by_node(plan *p, const task *x)
{
    move_in_stages(p, x, &(stages){lift_pieces, collect, unpack});
}

static void lower_all(plan *p, const levels *l, size_t i)
{
    if (plan_round(p))
        node_bcast(p, l, all_pieces(l, i).whole);
    unpack(p, l, i);
}

static void allgather_by_node(plan *p, const task *x)
{
    move_in_stages(p, x, &(stages){lift_pieces, collect, lower_all});
}

static void pack(plan *p, const levels *l, size_t i)
{
    rearrange(p, l, i, true);
}

static void deal(plan *p, const levels *l, size_t i, span to)
{
    task part = task_between(l);
    part.bytes = piece_bytes(l, i);
    part.ins = all_pieces(l, i);
    part.in = part.ins.whole;
    part.out = to;
    l->x->between(p, &part);
}

static void deal_pieces(plan *p, const levels *l, size_t i)
{
    deal(p, l, i, node_pieces(l, i));
}

static void lower_pieces(plan *p, const levels *l, size_t i)
{
    const blocks here = equal_blocks(node_pieces(l, i), piece_bytes(l, i));
    const bool stays = l->x->out.area == AREA_IN; /* a root's own block, in place */
    if (plan_round(p))
        node_scatter(p, l, stays ? block(&here, l->leader) : piece_of(l, l->x->out, i), here.whole);
}

static void scatter_by_node(plan *p, const task *x)
{
    move_in_stages(p, x, &(stages){pack, deal_pieces, lower_pieces});
}

static void lift_sums(plan *p, const levels *l, size_t i)
{
    const span sums = all_pieces(l, i).whole;
    pack(p, l, i);
    if (plan_round(p))
        node_reduce(p, l, sums, lies_by_position(l) ? l->x->in : sums);
}

/* The sums for this node lie after all the pieces, in the same set. */
static span node_sums(const levels *l, size_t i)
{
    return subspan(set_for(l, i, l->set_bytes), pieces_by_position(l, 0).whole.bytes,
                   node_pieces(l, i).bytes);
}

static void deal_sums(plan *p, const levels *l, size_t i)
{
    deal(p, l, i, node_sums(l, i));
}

static void lower_sums(plan *p, const levels *l, size_t i)
{
    if (!plan_round(p))
        return;
    const span sums = node_sums(l, i), own = piece_of(l, l->x->out, i);
    if (!l->cuts) {
        node_scatter(p, l, own, sums);
        return;
    }
    blocks all = each_piece(l, i); /* moved along, so that this node's lie on its sums */
    all.whole.offset += sums.offset - node_pieces(l, i).offset;
    node_scatterv(p, l, own, &all);
}

static void reduce_scatter_by_node(plan *p, const task *given)
{
    task x = *given;
    levels l = levels_of(&x);
    if (!cut_into_pieces(p, &x, &l) || !l.slices)
        return;
    const blocks nodes = by_node(&l, pieces_by_position(&l, 0));
    claim_sets(p, &l, l.slices, nodes.whole.bytes + block(&nodes, l.node).bytes);
    /* In place, a piece of the result may lie on later pieces of other ranks' blocks. */
    const bool waits = l.cuts && l.slices > 1 && x.in.area == x.out.area;
    x.out = waits ? plan_scratch(p, x.out.bytes) : x.out;
    run_stages(p, &l, l.slices, &(stages){lift_sums, deal_sums, lower_sums});
    if (waits && plan_round(p))
        plan_copy(p, given->out, x.out);
}

/* A node's pieces go to or from its leader. Beside that, the node may share or sum all pieces. */
static estimate pieces_cost(const setting *s, collective on_all)
{
    const size_t slices = piece_count(s->bytes + s->excess, s->slice),
                 piece = divide_up(s->bytes, slices);
    const size_t here = s->widest * piece, all = s->ranks * piece;
    const bool sorts = (s->cycle && s->widest > 1) || slices > 1;
    estimate inside = within(s, GATHER, piece);
    if (on_all != COLLECTIVES)
        inside = then(inside, within(s, on_all, all));
    inside.work += sorts ? s->ranks * STEP_TIME + all * COPY_PER_BYTE : 0;
    inside.scratch = sorts || s->summing ? all : on_all == BCAST ? 0 : here;
    return in_two_levels(s, slices, s->has_root ? divide_up(all, s->nodes) : here, inside);
}

static estimate rooted_cost(const setting *s)
{
    return pieces_cost(s, COLLECTIVES);
}

static estimate allgather_cost(const setting *s)
{
    return pieces_cost(s, BCAST);
}

static estimate reduce_scatter_cost(const setting *s)
{
    return pieces_cost(s, REDUCE);
}

static bool has_paired_nodes(const problem *x)
{
    const placement *const where = x->placement;
    return !where || is_power_of_two(x->commutes || where->in_order ? where->nodes : x->ranks);
}

static const condition when_paired = {"the nodes are a power of two", has_paired_nodes};

ALGORITHM(GATHER, node_linear, gather_by_node, rooted_cost, 0, OVER(GATHER_linear),
          SLICE(32 * KiB));
ALGORITHM(GATHER, node_binomial, gather_by_node, rooted_cost, 0, OVER(GATHER_binomial), SLICE(0));
ALGORITHM(SCATTER, node_linear, scatter_by_node, rooted_cost, 0, OVER(SCATTER_linear),
          SLICE(32 * KiB));
ALGORITHM(SCATTER, node_binomial, scatter_by_node, rooted_cost, 0, OVER(SCATTER_binomial),
          SLICE(0));
ALGORITHM(ALLGATHER, node_circulant, allgather_by_node, allgather_cost, 0,
          OVER(ALLGATHER_circulant), RADIX(2), SLICE(0));
ALGORITHM(ALLGATHER, node_doubling, allgather_by_node, allgather_cost, 0,
          OVER(ALLGATHER_recursive_doubling), SLICE(0), WHEN(paired));
ALGORITHM(ALLGATHERV, node_doubling, allgather_by_node, allgather_cost, 0,
          OVER(ALLGATHERV_recursive_doubling), SLICE(0), WHEN(paired));
ALGORITHM(ALLGATHER, node_tree, allgather_by_node, allgather_cost, 0, OVER(ALLGATHER_tree),
          RADIX(4), SLICE(0));
ALGORITHM(ALLGATHERV, node_tree, allgather_by_node, allgather_cost, 0, OVER(ALLGATHERV_tree),
          RADIX(4), SLICE(0));
ALGORITHM(ALLGATHER, node_ring, allgather_by_node, allgather_cost, 0, OVER(ALLGATHER_ring),
          SLICE(16 * KiB));
ALGORITHM(ALLGATHERV, node_circulant, allgather_by_node, allgather_cost, 0,
          OVER(ALLGATHERV_circulant), RADIX(2), SLICE(0));
ALGORITHM(ALLGATHERV, node_ring, allgather_by_node, allgather_cost, 0, OVER(ALLGATHERV_ring),
          SLICE(16 * KiB));
ALGORITHM(ALLGATHERV, node_balanced, allgather_by_node, allgather_cost, 0,
          OVER(ALLGATHERV_balanced), RADIX(2), SLICE(0));
ALGORITHM(REDUCE_SCATTER, node_circulant, reduce_scatter_by_node, reduce_scatter_cost, 0,
          OVER(REDUCE_SCATTER_circulant), RADIX(2), SLICE(256 * KiB), WHEN(commuting));
ALGORITHM(REDUCE_SCATTER, node_pairwise, reduce_scatter_by_node, reduce_scatter_cost, 0,
          OVER(REDUCE_SCATTER_pairwise), SLICE(16 * KiB));
ALGORITHM(REDUCE_SCATTER_BLOCK, node_circulant, reduce_scatter_by_node, reduce_scatter_cost, 0,
          OVER(REDUCE_SCATTER_BLOCK_circulant), RADIX(2), SLICE(0), WHEN(commuting));
ALGORITHM(REDUCE_SCATTER_BLOCK, node_pairwise, reduce_scatter_by_node, reduce_scatter_cost, 0,
          OVER(REDUCE_SCATTER_BLOCK_pairwise), SLICE(16 * KiB));
