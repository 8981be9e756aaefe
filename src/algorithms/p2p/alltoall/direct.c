/* Every block goes straight to its owner. The three differ in how many are in flight. */
#include "algorithms/parts.h"

static void take(plan *p, const task *x, int peer)
{
    plan_recv(p, peer, block(&x->outs, peer));
    if (x->sends_empty && !block(&x->outs, peer).bytes)
        plan_await(p, peer);
}

static void give(plan *p, const task *x, int peer)
{
    plan_send(p, peer, block(&x->ins, peer));
    if (x->sends_empty && !block(&x->ins, peer).bytes)
        plan_signal(p, peer);
}

static void keep_own(plan *p, const task *x)
{
    if (plan_round(p))
        plan_copy(p, block(&x->outs, x->rank), block(&x->ins, x->rank));
}

/* Sends go to peers in the opposite order from receives, so that they match early. */
static void alltoall_linear(plan *p, const task *x)
{
    const batch b = plan_batch(p, 1, x->ranks);
    for (int distance = b.first; distance < b.end; distance++)
        take(p, x, ahead(x->rank, distance, x->ranks));
    for (int distance = b.first; distance < b.end; distance++)
        give(p, x, behind(x->rank, distance, x->ranks));
    keep_own(p, x);
}

static void alltoall_pairwise(plan *p, const task *x)
{
    size_t i;
    if (plan_rounds(p, (size_t)x->ranks - 1, &i)) {
        if (i > 0)
            plan_fence(p);
        take(p, x, behind(x->rank, (int)i + 1, x->ranks));
        give(p, x, ahead(x->rank, (int)i + 1, x->ranks));
    }
    keep_own(p, x);
}

/* A rank holds `at_once` messages each way, or ROUNDS_HELD if they need not wait for a receiver. */
estimate all_pairs(const setting *s, size_t at_once)
{
    const size_t far = s->partners ? s->partners : s->ranks - s->crowd;
    const size_t others = far + smaller(s->crowd - 1, s->partners ? far : SIZE_MAX);
    const size_t count = piece_count(s->bytes, s->segment), piece = divide_up(s->bytes, count);
    const bool waits = piece > s->link.eager;
    estimate e = swap(s, others, piece, far * s->crowd);
    e.work += others * STEP_TIME;
    const size_t waves = piece_count(far, waits ? at_once : larger(at_once, ROUNDS_HELD));
    const duration each = e.lead * (waves - 1);
    e.work = count > 1 || each ? overlapped(count * e.work, count * each) : e.work;
    e.effort *= count;
    return e;
}

estimate all_at_once_cost(const setting *s)
{
    return all_pairs(s, s->window ? s->window : ROUNDS_HELD * PEERS_PER_ROUND);
}

static estimate alltoallv_cost(const setting *s)
{
    estimate e = all_at_once_cost(s);
    if (!s->sends_empty || !s->partners)
        return e;
    setting empty = *s;
    empty.bytes = 0;
    empty.partners = larger(s->ranks - s->crowd, s->partners + 1) - s->partners;
    estimate rest = all_at_once_cost(&empty);
    rest.lead = 0;
    rest.peers += e.peers;
    return then(e, rest);
}

static estimate pairwise_cost(const setting *s)
{
    estimate e = then(repeated(s->ranks - s->crowd, swap(s, 1, s->bytes, s->crowd)),
                      repeated(s->crowd - 1, swap(s, 1, s->bytes, 0)));
    e.peers = s->ranks - 1;
    return e;
}

static bool is_apart(const problem *x)
{
    return !x->in_place;
}

static bool is_pair_apart(const problem *x)
{
    return x->ranks == 2 && !x->in_place;
}

const condition when_apart = {"not in place", is_apart};
static const condition when_two_apart = {"two ranks, not in place", is_pair_apart};

/* The runner keeps to a window, since a plan cannot wait for whichever message ends first. No
 * window deadlocks: the nearest distance that is unfinished anywhere is under way at both ends. */
ALGORITHM(ALLTOALL, linear, alltoall_linear, all_at_once_cost, 1, WHEN(apart));
ALGORITHM(ALLTOALL, pairwise, alltoall_pairwise, pairwise_cost, 2, WHEN(apart));
ALGORITHM(ALLTOALL, linear_sync, alltoall_linear, all_at_once_cost, 4, WINDOW(8), WHEN(apart));
ALGORITHM(ALLTOALL, two_proc, alltoall_pairwise, pairwise_cost, 5, WHEN(two_apart));
ALGORITHM(ALLTOALLV, linear, alltoall_linear, alltoallv_cost, 1, WHEN(apart));
ALGORITHM(ALLTOALLV, pairwise, alltoall_pairwise, pairwise_cost, 2, WHEN(apart));
ALGORITHM(ALLTOALLV, linear_sync, alltoall_linear, alltoallv_cost, 0, WINDOW(8), WHEN(apart));
ALGORITHM(ALLTOALLW, linear, alltoall_linear, all_at_once_cost, 0, WHEN(apart));
ALGORITHM(ALLTOALLW, pairwise, alltoall_pairwise, pairwise_cost, 0, WHEN(apart));
ALGORITHM(ALLTOALLW, linear_sync, alltoall_linear, all_at_once_cost, 0, WINDOW(8), WHEN(apart));
