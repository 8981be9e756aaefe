/* Gives each step of a real run its time on the model of a node. The rank that is furthest behind
 * goes next, so ranks queue for a line, a socket's fabric or a link in the order in which they
 * come.
 */
#include "algorithms/shm/machine.h"
#include "shm/team.h"
#include "verify/shm/data.h"
#include "verify/shm/ranks.h"
#include "verify/shm/verify.h"

#include <string.h>

static struct {
    size_t ranks;
    uint64_t now[LARGEST_TEAM], expected_at[LARGEST_TEAM];
    const char *stream_end[LARGEST_TEAM];
    step_number expected[LARGEST_TEAM];
    uint64_t fabric_free_at[2], link_free_at[2]; /* by the socket that reads */
} model;

/* A transfer cannot end before all so far have had their time. */
static uint64_t occupy(uint64_t *free_at, uint64_t from, uint64_t time)
{
    return *free_at = (*free_at ? *free_at : from) + time;
}

/* A fetch that was asked for beforehand runs beside the rank's other work. */
static void fetch_flag(size_t rank, live_message *m, size_t which, bool is_expected)
{
    struct flag *const f = &m->flags[which];
    if (m->by_rank[rank].has_seen[which])
        return;
    m->by_rank[rank].has_seen[which] = true;
    const uint64_t asked = is_expected ? model.expected_at[rank] : model.now[rank];
    const uint64_t served = larger(asked, f->set_at + f->fetches++ * SERVE_TIME);
    const distance far = distance_between(rank, (size_t)m->sender, model.ranks);
    model.now[rank] = larger(model.now[rank] + ISSUE_TIME, served + line_time(far));
}

static void set_flag(size_t rank, live_message *m, size_t which)
{
    m->flags[which] = (struct flag){model.now[rank], 0};
    for (size_t other = 0; other < model.ranks; other++)
        m->by_rank[other].has_seen[which] = other == rank;
}

static void stream(size_t rank, distance far, size_t bytes)
{
    const uint64_t start = model.now[rank];
    const size_t socket = socket_of(rank, model.ranks);
    model.now[rank] += bytes * byte_time(far);
    if (far != IN_CACHE)
        model.now[rank] = larger(model.now[rank], occupy(&model.fabric_free_at[socket], start,
                                                         bytes * FABRIC_BYTE_TIME));
    if (far == BETWEEN_SOCKETS)
        model.now[rank] = larger(
            model.now[rank], occupy(&model.link_free_at[socket], start, bytes * LINK_BYTE_TIME));
}

/* A rank finds in its cache what another there has just fetched. */
static void copy(size_t rank, const shm_event *e, live_message *m)
{
    if (!m || (size_t)m->sender == rank || m->bytes <= SLOT_BYTES) {
        model.now[rank] += e->bytes * byte_time(IN_CACHE);
        return;
    }
    const void **const cached = &m->by_rank[rank / CACHE_CORES * CACHE_CORES].last_fetched;
    const distance far =
        *cached == e->data ? IN_CACHE : distance_between(rank, (size_t)m->sender, model.ranks);
    if (e->data != model.stream_end[rank]) /* two misses overlap before a stream is under way */
        model.now[rank] += line_time(far) / 2;
    stream(rank, far, e->bytes);
    model.stream_end[rank] = (const char *)e->data + e->bytes;
    *cached = e->data;
}

static void tick(int who, const shm_event *e, live_message *m)
{
    const size_t rank = (size_t)who;
    if (e->kind == SHM_EXPECT && model.expected[rank] != e->step) {
        model.expected[rank] = e->step;
        model.expected_at[rank] = model.now[rank];
    } else if ((e->kind == SHM_PUBLISH || e->kind == SHM_RELEASE) && m) {
        set_flag(rank, m, e->kind == SHM_RELEASE);
    } else if ((e->kind == SHM_READ || e->kind == SHM_ACQUIRE) && m) {
        fetch_flag(rank, m, e->kind == SHM_ACQUIRE,
                   e->kind == SHM_READ && model.expected[rank] == e->step);
    } else if (e->kind == SHM_COPY && e->bytes) {
        copy(rank, e, m);
    } else if (e->kind == SHM_REMOTE) {
        model.now[rank] += KERNEL_TIME + e->bytes * KERNEL_BYTE_TIME;
        stream(rank, distance_between(rank, (size_t)e->peer, model.ranks), e->bytes);
    }
}

bool shm_clock(const scenario *s, const method *how, double *seconds, error_text *why)
{
    if (shm_data_bytes(s) > MOST_SHM_BYTES)
        return set_error(why, "its buffers are too large");
    memset(&model, 0, sizeof model);
    model.ranks = (size_t)s->ranks;
    if (!shm_trial_run(&(shm_trial){s, how, RUN_BLOCKING, 1, false, model.now, tick, true}, why))
        return false;
    uint64_t end = 0;
    for (size_t rank = 0; rank < model.ranks; rank++)
        end = larger(end, model.now[rank]);
    *seconds = 1e-12 * (double)end;
    return true;
}
