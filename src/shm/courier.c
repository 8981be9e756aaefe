/* A copy begins with a line that holds its step, since a reader may have passed over earlier ones.
 */
#include "shm/courier.h"

#include <stdlib.h>
#include <string.h>

typedef struct inbox {
    uintptr_t request; /* 0 once the copy has come */
    _Alignas(CACHE_LINE) step_number step;
    _Alignas(CACHE_LINE) char data[LARGEST_MESSAGE];
} inbox;

bool courier_send(const node *n, const peer *peers, int sender, loan *m, size_t bytes)
{
    char *const copy = memset(m->buffer - CACHE_LINE, 0, CACHE_LINE);
    memcpy(copy, &m->message.step, sizeof m->message.step);
    const audience readers = m->message.readers;
    for (int i = 0; i < readers.count; i++)
        if (is_reader(&readers, i, sender) &&
            !(m->requests[i] = n->courier->send(peers[readers.ranks[i]].local_rank,
                                                peers[sender].box->tag, copy, CACHE_LINE + bytes)))
            return false;
    return true;
}

char *courier_receive(const node *n, peer *sender, step_number step, status *outcome)
{
    if (!sender->inbox) {
        *outcome = STATUS_NO_MEMORY;
        if (!(sender->inbox = aligned_alloc(CACHE_LINE, sizeof(inbox))))
            return NULL;
        sender->inbox->request = 0;
        sender->inbox->step = step - 1;
    }
    inbox *const in = sender->inbox;
    while (in->request || in->step != step) {
        *outcome = STATUS_TRANSPORT_FAILED;
        if (!in->request &&
            !(in->request = n->courier->receive(sender->local_rank, sender->box->tag, &in->step,
                                                CACHE_LINE + LARGEST_MESSAGE)))
            return NULL;
        if ((*outcome = n->courier->test(in->request)) != STATUS_PENDING)
            in->request = 0;
        if (*outcome != STATUS_DONE)
            return NULL;
    }
    return in->data;
}

bool courier_keeps_inbox(peer *sender, step_number finished)
{
    inbox *const in = sender->inbox;
    if (in && !in->request && has_reached_step(finished, in->step)) {
        free(in);
        sender->inbox = NULL;
    }
    return sender->inbox;
}
