#include "verify/shm/messages.h"

#include "verify/shm/data.h"

#include <stdlib.h>
#include <string.h>

bool live_messages_open(live_messages *all, int ranks)
{
    *all = (live_messages){ranks, calloc((size_t)ranks, sizeof *all->by_sender),
                           calloc((size_t)ranks, sizeof *all->finished), 0};
    for (int rank = 0; all->by_sender && rank < ranks; rank++)
        TAILQ_INIT(&all->by_sender[rank]);
    return all->by_sender && all->finished;
}

void live_messages_close(live_messages *all)
{
    for (int rank = 0; all->by_sender && rank < all->ranks; rank++)
        for (live_message *m = TAILQ_FIRST(&all->by_sender[rank]), *next; m; m = next) {
            next = TAILQ_NEXT(m, link);
            free(m);
        }
    free(all->by_sender);
    free(all->finished);
}

/* The message that has one of these bytes, or that slot. */
static live_message *find_in_memory(live_messages *all, const char *data, size_t bytes,
                                    const slot *s)
{
    for (int i = 0; i < all->ranks; i++, all->last_found = (all->last_found + 1) % all->ranks)
        for (live_message *m = TAILQ_FIRST(&all->by_sender[all->last_found]); m;
             m = TAILQ_NEXT(m, link))
            if (m->slot == s || (data < m->data + m->bytes && m->data < data + bytes))
                return m;
    return NULL;
}

static bool claim(live_messages *all, int rank, const shm_event *e, error_text *why)
{
    const live_message *const old = find_in_memory(all, e->data, e->bytes, e->slot);
    if (old)
        return set_error(why, "it reuses a slot or a buffer that %d rank(s) may still read",
                         old->readers_left);
    live_message *const m = calloc(1, sizeof *m + (size_t)all->ranks * sizeof *m->by_rank);
    if (!m)
        return set_error(why, "out of memory");
    *m = (live_message){rank, e->step, memset((char *)e->data, POISON, e->bytes), e->bytes,
                        .slot = e->slot};
    for (int i = 0; i < e->readers->count; i++)
        m->by_rank[e->readers->ranks[i]].may_read = is_reader(e->readers, i, rank);
    m->by_rank[rank].may_read = e->readers->includes_sender;
    TAILQ_INSERT_TAIL(&all->by_sender[rank], m, link);
    return true;
}

static void end_if_unread(live_messages *all, live_message *m)
{
    if (!m->is_published || m->readers_left)
        return;
    memset(m->data, POISON, m->bytes);
    TAILQ_REMOVE(&all->by_sender[m->sender], m, link);
    free(m);
}

/* A rank that expects nothing may have finished a step before its message was claimed. */
static void finish(live_messages *all, live_message *m, int rank)
{
    if (has_reached_step(all->finished[rank], m->step) && m->by_rank[rank].may_read) {
        m->by_rank[rank].may_read = false;
        m->readers_left -= m->is_published;
    }
}

static live_message *publish(live_messages *all, int sender)
{
    live_message *const m = TAILQ_LAST(&all->by_sender[sender], message_list);
    for (int rank = 0; rank < all->ranks; rank++) {
        finish(all, m, rank);
        m->readers_left += m->by_rank[rank].may_read;
    }
    m->is_published = true;
    if (m->readers_left)
        return m;
    end_if_unread(all, m);
    return NULL;
}

bool live_messages_follow(live_messages *all, int rank, const shm_event *e, live_message **subject,
                          error_text *why)
{
    live_message *m = *subject = NULL;
    switch (e->kind) {
    case SHM_CLAIM:
        return claim(all, rank, e, why);
    case SHM_PUBLISH:
        *subject = publish(all, rank);
        return true;
    case SHM_FINISH:
        all->finished[rank] = e->step;
        for (int sender = 0; sender < all->ranks; sender++)
            for (live_message *next = TAILQ_FIRST(&all->by_sender[sender]); (m = next);) {
                next = TAILQ_NEXT(m, link);
                finish(all, m, rank);
                end_if_unread(all, m);
            }
        return true;
    case SHM_READ:
        for (m = TAILQ_FIRST(&all->by_sender[e->peer]); m && m->step != e->step;)
            m = TAILQ_NEXT(m, link);
        return ((*subject = m) && m->by_rank[rank].may_read) ||
               set_error(why, "it reads a message of rank %d, which may reuse that memory",
                         e->peer);
    default:
        m = *subject = e->data ? find_in_memory(all, e->data, larger(e->bytes, 1), NULL) : NULL;
        return !m || (e->kind == SHM_COPY && !e->bytes) ||
               (m->is_published ? m->by_rank[rank].may_read : m->sender == rank) ||
               set_error(why, "it touches a message of rank %d out of turn", m->sender);
    }
}
