#include "random/trial.h"
#include "shm/channel.h"

static int draw_bit(unsigned bits, dice *d)
{
    for (;;) {
        const int bit = below(d, 32);
        if (bits >> bit & 1)
            return bit;
    }
}

static bool is_among(collective which, unsigned bits)
{
    return bits >> which & 1;
}

enum {
    VARYING = 1 << GATHERV | 1 << SCATTERV | 1 << ALLGATHERV | 1 << ALLTOALLV | 1 << ALLTOALLW |
              1 << REDUCE_SCATTER,
};

/* Open MPI 4 saturates small integers and has no true binary128. Both hosts compare some
 * unsigned types as signed. MPICH 4.0 truncates padded pairs. */
static bool hosts_get_wrong(const basis *b, reduction op)
{
    const field *const f = b->fields;
    return f->kind == QUAD || op >= MINLOC || (f->size <= 2 && op <= PROD) ||
           (f->kind != REAL && f->size == 8 && op <= MAX) || (f->kind == UNSIGNED && op <= MAX);
}

/* An MPI may name a type that it was built without. */
static bool exists(const basis *b)
{
    int bytes = 0;
    return b->type != MPI_DATATYPE_NULL && !MPI_Type_size(b->type, &bytes) && bytes > 0;
}

/* MPICH 5 packs only 10 of a binary128's bytes, so those stay out of derived types. */
static bool can_move(const trial *t, const basis *b)
{
    return exists(b) && b->fields->kind != QUAD && !(t->options->tame && b->reductions >> MINLOC);
}

static bool can_reduce(const trial *t, const basis *b, reduction op)
{
    return (b->reductions >> op & 1) && exists(b) && !(t->options->tame && hosts_get_wrong(b, op));
}

/* The nth pair of a predefined type and operation, counting round and round. */
static void take_pair(trial *t, int n)
{
    for (int i = 0;; i++) {
        t->basis = &bases[i / USER_COMMUTING % basis_count];
        t->reduction = (reduction)(i % USER_COMMUTING);
        if (can_reduce(t, t->basis, t->reduction) && n-- == 0)
            return;
    }
}

static void draw_basis(trial *t, dice *d)
{
    if (!collective_reduces(t->collective)) {
        do
            t->basis = &bases[one_in(d, 4) ? 0 : below(d, basis_count)];
        while (!can_move(t, t->basis));
    } else if (t->options->every_operation) {
        take_pair(t, t->number);
    } else if (one_in(d, 2)) {
        take_pair(t, below(d, 1000));
    } else {
        t->basis = &user_basis;
        t->reduction = one_in(d, 3) ? USER_COMMUTING : USER_ORDERED;
    }
}

/* Libraries change their ways at powers of two, and Tutti where data fills a flag's cache line. */
static int draw_items(size_t most_bytes, size_t item_bytes, dice *d)
{
    const int powers = 64 - __builtin_clzl(most_bytes);
    const int kind = below(d, 12);
    size_t bytes = (size_t)1 << below(d, powers);
    if (kind == 0)
        return 0;
    if (kind <= 2)
        bytes = SLOT_BYTES;
    else if (kind <= 4)
        bytes = (size_t)below(d, 200);
    else if (kind <= 8)
        bytes += (size_t)below(d, (int)bytes);
    return (int)larger(smaller(bytes, most_bytes) / item_bytes + (size_t)below(d, 3), 2) - 1;
}

static void draw_sizes(trial *t, dice *d)
{
    const team *const m = t->team;
    const bool many_blocks =
        is_among(t->collective, GATHERS | SCATTERS | ALLGATHERS | ALLTOALLS | SHARED_OUT);
    int blocks = !many_blocks ? 1 : m->size > m->peer_count ? m->size : m->peer_count;
    if (m->inter && is_among(t->collective, SHARED_OUT))
        blocks = m->size * m->peer_count;
    t->items = draw_items(larger(t->options->bytes / (size_t)blocks, 1), t->basis->extent, d);
    t->grain = t->items ? t->items : 1;
    if (is_among(t->collective, VARYING) || m->inter) {
        t->grain = one_in(d, 4) ? t->grain : 1 + below(d, t->grain < 12 ? t->grain : 12);
        t->items -= t->items % t->grain;
    }
    t->spread = is_among(t->collective, VARYING) ? (spread)below(d, SPREADS) : EVEN;
}

/* How many items one world rank has for another. */
static int amount(const trial *t, int from, int to)
{
    if (t->in_place && from > to && to != ANYONE)
        return amount(t, to, from);
    dice d = dice_for(dice_for(t->dice, from), to);
    const int grains = t->items / t->grain;
    if (t->spread == EVEN)
        return t->items;
    if (t->spread == SPARSE && !one_in(&d, 3))
        return 0;
    if (t->spread == SKEWED)
        return one_in(&d, 5) ? t->items : t->grain * below(&d, 3);
    return t->grain * below(&d, grains + 1);
}

/* Between groups, even an allgather or an alltoall may carry more one way than the other. */
static int amount_either_way(const trial *t, int from, int to, int sending_half)
{
    const bool lesser =
        t->team->inter && t->spread == EVEN && sending_half && t->number % 2 && !t->options->tame;
    return lesser ? t->items / t->grain / 2 * t->grain : amount(t, from, to);
}

static content data(int from, int to)
{
    return (content){DATA, from, to, 0};
}

static void add_block(side *s, int items, content before, content after)
{
    s->blocks[s->block_count++] = (block){.items = items, .before = before, .after = after};
}

static void give(trial *t, int items, content what)
{
    add_block(&t->send, items, what, what);
}

static void get(trial *t, int items, content what)
{
    add_block(&t->receive, items, (content){0}, what);
}

static bool is_root(const trial *t)
{
    return t->root == (t->team->inter ? MPI_ROOT : t->team->rank);
}

static void describe_gather(trial *t, bool gives, bool gets)
{
    const team *const m = t->team;
    if (gives && !t->in_place)
        give(t, amount_either_way(t, rank, ANYONE, gets && m->half), data(rank, ANYONE));
    for (int k = 0; gets && k < m->peer_count; k++)
        get(t, amount_either_way(t, m->peers[k], ANYONE, gives && !m->half),
            data(m->peers[k], ANYONE));
    if (t->in_place)
        t->receive.blocks[m->rank].before = data(rank, ANYONE);
}

static void describe_scatter(trial *t, int root)
{
    const team *const m = t->team;
    for (int k = 0; is_root(t) && k < m->peer_count; k++)
        give(t, amount(t, ANYONE, m->peers[k]), data(root, m->peers[k]));
    if (t->root >= 0 && !t->in_place)
        get(t, amount(t, ANYONE, rank), data(root, rank));
}

static void describe_alltoall(trial *t)
{
    const team *const m = t->team;
    for (int k = 0; k < m->peer_count; k++) {
        const int peer = m->peers[k];
        get(t, amount_either_way(t, peer, rank, !m->half), data(peer, rank));
        if (t->in_place)
            t->receive.blocks[k].before = data(rank, peer);
        else
            give(t, amount_either_way(t, rank, peer, m->half), data(rank, peer));
    }
}

/* This rank gives `total` items and gets `own` of the result. A negative number is no buffer. */
static void describe_reduction(trial *t, int total, int own, content result)
{
    const content input = data(rank, ANYONE);
    if (t->in_place) {
        add_block(&t->receive, own, input, result);
        if (total > own)
            add_block(&t->receive, total - own, (content){DATA, rank, ANYONE, own},
                      (content){.kind = UNDEFINED});
        return;
    }
    if (total >= 0)
        give(t, total, input);
    if (own >= 0)
        get(t, own, result);
}

static void describe_reduce_scatter(trial *t)
{
    const team *const m = t->team;
    int total = 0, skip = 0;
    for (int k = 0; k < m->size; k++) {
        t->shares[k] = m->inter ? 0 : amount(t, ANYONE, m->members[k]);
        for (int j = 0; m->inter && j < m->peer_count; j++) /* Both groups reach the same total. */
            t->shares[k] += m->half ? amount(t, m->members[k], m->peers[j])
                                    : amount(t, m->peers[j], m->members[k]);
        skip += k < m->rank ? t->shares[k] : 0;
        total += t->shares[k];
    }
    describe_reduction(t, total, t->shares[m->rank],
                       (content){COMBINED, m->peer_count, ANYONE, skip});
}

static void describe(trial *t, int root)
{
    const team *const m = t->team;
    const collective c = t->collective;
    content result = {COMBINED, m->peer_count, ANYONE, 0};
    if (c == BCAST && is_root(t))
        add_block(&t->receive, t->items, data(root, ANYONE), data(root, ANYONE));
    else if (c == BCAST && t->root >= 0)
        get(t, t->items, data(root, ANYONE));
    else if (is_among(c, GATHERS))
        describe_gather(t, t->root >= 0, is_root(t));
    else if (is_among(c, ALLGATHERS))
        describe_gather(t, true, true);
    else if (is_among(c, SCATTERS))
        describe_scatter(t, root);
    else if (is_among(c, ALLTOALLS))
        describe_alltoall(t);
    else if (is_among(c, SHARED_OUT))
        describe_reduce_scatter(t);
    else if (c == REDUCE)
        describe_reduction(t, t->root >= 0 ? t->items : -1, is_root(t) ? t->items : -1, result);
    else if (collective_reduces(c)) {
        if (c != ALLREDUCE)
            result.from = m->rank + (c == SCAN);
        if (result.from == 0)
            result = t->in_place ? data(rank, ANYONE) : (content){.kind = UNDEFINED};
        describe_reduction(t, t->items, t->items, result);
    }
}

/* Returns the root's world rank. */
static int draw_root(trial *t, dice *d)
{
    const team *const m = t->team;
    const int half = below(d, 2), number = below(d, 1 << 20);
    if (!m->inter || half != m->half) {
        t->root = number % m->peer_count;
        return m->peers[t->root];
    }
    t->root = number % m->size == m->rank ? MPI_ROOT : MPI_PROC_NULL;
    return m->members[number % m->size];
}

/* Receivers name more room than is sent: each its own, but in an allgather all the same. */
static void draw_spare_room(trial *t, dice shared)
{
    const unsigned served = t->options->room == NODE_ROOM ? MOVING : MOVING & ~(1U << ALLGATHERV);
    const collective c = t->collective;
    if (!t->options->room || !is_among(c, served) || t->team->inter || t->in_place ||
        (c == BCAST && is_root(t)))
        return;
    dice d =
        is_among(c, ALLGATHERS) ? dice_for(shared, ANYONE) : dice_for(shared, MAX_RANKS + rank);
    side *const s = &t->receive;
    for (int k = 0, spare = 0; k < s->block_count; k++) {
        if (k == 0 || is_among(c, VARYING)) {
            const size_t most_bytes = larger(t->options->bytes / (size_t)s->block_count, 1);
            spare = (draw_items(most_bytes, t->basis->extent, &d) / t->grain + 1) * t->grain;
        }
        s->blocks[k].spare = s->blocks[k].items ? spare : 0;
    }
}

void draw_trial(trial *t)
{
    dice d = dice_for(t->dice, MAX_RANKS);
    t->collective = (collective)draw_bit(
        t->options->collectives & (t->team->inter ? ~(1U << SCAN | 1U << EXSCAN) : ~0U), &d);
    t->form = (form)draw_bit(t->options->forms, &d);
    draw_basis(t, &d);
    draw_sizes(t, &d);
    const int root = draw_root(t, &d);
    t->in_place = one_in(&d, 3) && !t->team->inter && t->collective > BCAST &&
                  (is_root(t) || !collective_has_root(t->collective)) && !t->options->tame;
    describe(t, root);
    if (t->options->tame)
        return;
    if (one_in(&d, 4))
        draw_spare_room(t, d);
    /* One rank's buffers may overlap while the others' do not. */
    const bool some_overlap = one_in(&d, 6);
    d = dice_for(d, rank);
    t->overlaps = some_overlap && !one_in(&d, 4) && t->send.block_count && t->receive.block_count;
}
