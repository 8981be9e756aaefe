#include "shm/team.h"

#include "shm/chooser.h"

#include <stdlib.h>
#include <string.h>

/* What a rank keeps in the pool for a team. */
typedef struct {
    outbox blocking, nonblocking;
    /* Two take turns, since a rank may be one vote ahead. The number is released after the ballot,
     * and acquired before that is read. */
    _Alignas(APART) struct {
        _Atomic uint64_t number;
        ballot ballot;
    } votes[2];
    /* Ranks that may still look here. Each takes itself off after its last look, which releases,
     * and the owner acquires 0 before it frees the mailbox. */
    atomic_int holdouts;
} mailbox;

bool node_open(node *n)
{
    pthread_mutex_init(&n->lock, NULL);
    if (!loans_open(n))
        return false;
    n->scoreboard = pool_allocate(n->pool, sizeof(scoreboard), WITHIN_SHARE); /* fresh, so clear */
    return true;
}

static void free_team(team *t)
{
    if (t->mailbox)
        pool_free(t->node->pool, t->mailbox, sizeof(mailbox));
    pingpongs_free(t->node, t->blocking.pingpongs.made);
    pingpongs_free(t->node, t->nonblocking.pingpongs.made);
    hierarchy_free(&t->trees[BY_PLACE]);
    hierarchy_free(&t->trees[BY_RANK]);
    free(t->blocking.neighbors);
    free(t->nonblocking.neighbors);
    free(t);
}

void node_close(node *n)
{
    loans_close(n);
    free(atomic_exchange(&n->spare_scratch, NULL));
    for (team *t; (t = n->closing); free_team(t))
        n->closing = t->next_closing;
    pthread_mutex_destroy(&n->lock);
}

static mailbox *mailbox_of(const team *t, int rank)
{
    return (mailbox *)t->blocking.peers[rank].box;
}

/* With the node's lock. A rank looks at the others' mailboxes until its own messages have been
 * read. Returns whether nobody needs the team any more. */
static bool has_closed(team *t)
{
    if (t->stage == TEAM_CONNECTED && loans_settle(t->node, &t->accounts[0]) &&
        loans_settle(t->node, &t->accounts[1])) {
        t->stage = TEAM_LEFT;
        for (int rank = 0; rank < t->ranks; rank++)
            atomic_fetch_sub(&mailbox_of(t, rank)->holdouts, 1);
    }
    return t->stage == TEAM_ALONE || !atomic_load(&mailbox_of(t, t->rank)->holdouts);
}

static void reclaim_teams(node *n)
{
    node_lock(n);
    for (team **link = &n->closing, *t; (t = *link);)
        if (has_closed(t)) {
            *link = t->next_closing;
            free_team(t);
        } else {
            link = &t->next_closing;
        }
    node_unlock(n);
}

static bool build_trees(team *t, const int *local_ranks)
{
    place *const places = malloc((size_t)t->ranks * sizeof *places);
    for (int rank = 0; places && rank < t->ranks; rank++)
        places[rank] = t->node->local_ranks[local_ranks[rank]].place;
    const bool built = places &&
                       hierarchy_build(&t->trees[BY_PLACE], places, t->ranks, t->rank, BY_PLACE) &&
                       hierarchy_build(&t->trees[BY_RANK], places, t->ranks, t->rank, BY_RANK);
    free(places);
    return built;
}

static void open_channel(team *t, channel *c, account *a, peer *peers, const int *local_ranks)
{
    *a = (account){.peers = peers, .ranks = t->ranks, .rank = t->rank};
    STAILQ_INIT(&a->loans);
    *c = (channel){t->node, t->ranks, t->rank, peers, .account = a, .awaited = NOBODY};
    c->spins = t->node->crowded ? 0 : CHANNEL_SPINS;
    if (t->ranks == 2)
        c->pingpongs = pingpongs_wanted();
    for (int rank = 0; rank < t->ranks; rank++)
        peers[rank] = (peer){.local_rank = local_ranks[rank]};
}

static team *allocate_team(node *n, const int *local_ranks, int ranks, int rank)
{
    const size_t count = (size_t)ranks;
    team *const t = malloc(sizeof *t + count * (2 * sizeof(peer) + sizeof(int)));
    if (!t)
        return NULL;
    peer *const peers = (peer *)(t + 1);
    *t = (team){n, ranks, rank, .everyone = (int *)(peers + 2 * count)};
    open_channel(t, &t->blocking, &t->accounts[0], peers, local_ranks);
    open_channel(t, &t->nonblocking, &t->accounts[1], peers + count, local_ranks);
    for (int i = 0; i < ranks; i++)
        t->everyone[i] = i;
    return t;
}

team *team_create(node *n, const int *local_ranks, int ranks, int rank, int tag, pool_ref *address)
{
    reclaim_teams(n);
    team *const t = ranks <= LARGEST_TEAM ? allocate_team(n, local_ranks, ranks, rank) : NULL;
    if (!t)
        return NULL;
    if (!build_trees(t, local_ranks) ||
        !(t->mailbox = pool_allocate(n->pool, sizeof(mailbox), WITHIN_SHARE))) {
        team_destroy(t);
        return NULL;
    }
    mailbox *const box = memset(pool_address(n->pool, t->mailbox), 0, sizeof *box);
    box->blocking.salt = loans_new_salt(n);
    box->nonblocking.salt = loans_new_salt(n);
    box->blocking.scoreboard = n->scoreboard;
    box->blocking.tag = tag;
    box->nonblocking.tag = tag + 1;
    atomic_store(&box->holdouts, ranks);
    *address = t->mailbox;
    return t;
}

void team_connect(team *t, int rank, pool_ref address)
{
    mailbox *const box = pool_address(t->node->pool, address);
    t->blocking.peers[rank].box = &box->blocking;
    t->nonblocking.peers[rank].box = &box->nonblocking;
    t->stage = TEAM_CONNECTED;
}

ballot team_vote(team *t, ballot mine)
{
    const uint64_t number = ++t->votes;
    ballot sum = {0};
    mailbox_of(t, t->rank)->votes[number % 2].ballot = mine;
    atomic_store_explicit(&mailbox_of(t, t->rank)->votes[number % 2].number, number,
                          memory_order_release);
    for (int rank = 0; rank < t->ranks; rank++) {
        const mailbox *const box = mailbox_of(t, rank);
        for (unsigned turns = 0;
             atomic_load_explicit(&box->votes[number % 2].number, memory_order_acquire) != number;)
            node_idle(t->node, &turns);
        sum.digest += box->votes[number % 2].ballot.digest;
        sum.objections += box->votes[number % 2].ballot.objections;
    }
    return sum;
}

/* Whatever else is sent to this rank counts as read. */
static void leave(channel *c)
{
    channel_finish_step(c, c->last_call + ((step_number)1 << 61));
}

void team_destroy(team *t)
{
    node *const n = t->node;
    if (t->stage == TEAM_CONNECTED) {
        leave(&t->blocking);
        leave(&t->nonblocking);
    }
    node_lock(n);
    if (has_closed(t)) {
        free_team(t);
    } else {
        t->next_closing = n->closing;
        n->closing = t;
    }
    node_unlock(n);
}
