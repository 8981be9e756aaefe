#include "node/team.h"

#include "node/rings.h"

#include <stdlib.h>
#include <string.h>

/* What a rank keeps in the pool for a team. */
typedef struct {
    outbox blocking, posted;
    atomic_int holdouts; /* ranks that may still look here */
} mailbox;

typedef struct closed_mailbox {
    pool_ref ref, shuttles;
    struct closed_mailbox *next;
} closed_mailbox;

bool node_open(node *n)
{
    pthread_mutex_init(&n->lock, NULL);
    return ring_add(n);
}

void node_close(node *n)
{
    rings_free(n);
    while (n->closed) {
        closed_mailbox *const m = n->closed;
        n->closed = m->next;
        free(m);
    }
    pthread_mutex_destroy(&n->lock);
}

static void reclaim_mailboxes(node *n)
{
    node_lock(n);
    for (closed_mailbox **link = &n->closed, *m; (m = *link);) {
        const mailbox *const box = node_address(n, m->ref);
        if (atomic_load(&box->holdouts)) {
            link = &m->next;
            continue;
        }
        rings_forget(n, &box->holdouts);
        pool_free(n->pool, m->ref, sizeof *box);
        shuttles_free(n, m->shuttles);
        *link = m->next;
        free(m);
    }
    node_unlock(n);
}

static bool build_trees(team *t, const int *residents)
{
    place *const places = malloc((size_t)t->ranks * sizeof *places);
    for (int rank = 0; places && rank < t->ranks; rank++)
        places[rank] = t->node->residents[residents[rank]].place;
    const bool built = places &&
                       hierarchy_build(&t->trees[BY_PLACE], places, t->ranks, t->rank, BY_PLACE) &&
                       hierarchy_build(&t->trees[BY_RANK], places, t->ranks, t->rank, BY_RANK);
    free(places);
    return built;
}

static team *allocate_team(node *n, const int *residents, int ranks, int rank)
{
    const size_t count = (size_t)ranks;
    team *const t =
        malloc(sizeof *t + count * (2 * sizeof(correspondent) + sizeof(int) + sizeof(pid_t)));
    if (!t)
        return NULL;
    correspondent *const peers = (correspondent *)(t + 1);
    *t = (team){.node = n,
                .ranks = ranks,
                .rank = rank,
                .blocking = {.node = n, .ranks = ranks, .rank = rank, .peers = peers},
                .posted = {.node = n, .ranks = ranks, .rank = rank, .peers = peers + count},
                .everyone = (int *)(peers + 2 * count)};
    if (ranks == 2)
        t->blocking.shuttles = shuttles_wanted();
    t->processes = t->everyone + count;
    for (int i = 0; i < ranks; i++) {
        t->everyone[i] = i;
        t->processes[i] = n->residents[residents[i]].process;
    }
    return t;
}

team *team_create(node *n, const int *residents, int ranks, int rank, pool_ref *card)
{
    reclaim_mailboxes(n);
    team *const t = ranks <= LARGEST_TEAM ? allocate_team(n, residents, ranks, rank) : NULL;
    if (!t)
        return NULL;
    if ((ranks > FAN_IN && !build_trees(t, residents)) ||
        !(t->grave = calloc(1, sizeof *t->grave)) ||
        !(t->grave->ref = pool_allocate(n->pool, sizeof(mailbox), WITHIN_SHARE))) {
        team_destroy(t);
        return NULL;
    }
    *card = t->grave->ref;
    mailbox *const box = memset(node_address(n, *card), 0, sizeof *box);
    atomic_store(&box->holdouts, ranks);
    return t;
}

void team_connect(team *t, int rank, pool_ref card)
{
    mailbox *const box = node_address(t->node, card);
    t->blocking.peers[rank] = (correspondent){.box = &box->blocking};
    t->posted.peers[rank] = (correspondent){.box = &box->posted};
    t->connected = true;
}

static mailbox *mailbox_of(const team *t, int rank)
{
    return (mailbox *)t->blocking.peers[rank].box;
}

static void disconnect(team *t)
{
    node *const n = t->node;
    node_lock(n);
    ring_leave(&t->blocking, &mailbox_of(t, t->rank)->holdouts);
    ring_leave(&t->posted, &mailbox_of(t, t->rank)->holdouts);
    t->grave->shuttles = t->blocking.shuttles.made;
    t->grave->next = n->closed;
    n->closed = t->grave;
    node_unlock(n);
    for (int rank = 0; rank < t->ranks; rank++)
        atomic_fetch_sub(&mailbox_of(t, rank)->holdouts, 1);
}

void team_destroy(team *t)
{
    if (t->connected) {
        disconnect(t);
    } else if (t->grave) {
        if (t->grave->ref)
            pool_free(t->node->pool, t->grave->ref, sizeof(mailbox));
        free(t->grave);
    }
    hierarchy_free(&t->trees[BY_PLACE]);
    hierarchy_free(&t->trees[BY_RANK]);
    free(t);
}
