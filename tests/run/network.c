#include "network.h"

#include <stdlib.h>
#include <string.h>

struct message {
    bool sends, matched, failed, has_request;
    char *data, *copy;
    size_t bytes;
    message *next;
};

static void message_free(message *m)
{
    free(m->copy);
    free(m);
}

static void match(network *n, message *send, message *receive)
{
    receive->failed = send->bytes != receive->bytes || (n->fail_message && !--n->fail_message);
    if (send->bytes && !receive->failed)
        memcpy(receive->data, send->data, send->bytes);
    send->matched = receive->matched = true;
    if (!send->has_request)
        message_free(send);
    if (!receive->has_request)
        message_free(receive);
}

static status wait_for(transport *t, transport_request *request);

static status post(transport *t, int peer, message posted, transport_request *request)
{
    if (!request) {
        transport_request own;
        const status outcome = post(t, peer, posted, &own);
        return outcome == STATUS_DONE && own ? wait_for(t, &own) : outcome;
    }
    const endpoint *const e = (endpoint *)t;
    network *const n = e->network;
    if (n->fail_post && !--n->fail_post)
        return STATUS_TRANSPORT_FAILED;
    message *const m = malloc(sizeof *m);
    *m = posted;
    if (!m->has_request && m->bytes)
        m->data = m->copy = memcpy(malloc(m->bytes), m->data, m->bytes);
    *request = m->has_request ? (transport_request)m : 0;
    n->requests += m->has_request;
    n->most_requests = larger(n->most_requests, n->requests);
    n->longest_message = larger(n->longest_message, m->bytes);

    const int other = process_of_peer(&n->groups, e->process, peer);
    message **queue =
        m->sends ? &n->unmatched[e->process][other] : &n->unmatched[other][e->process];
    message *const first = *queue;
    if (first && first->sends != m->sends) {
        *queue = first->next;
        n->waiting--;
        match(n, m->sends ? m : first, m->sends ? first : m);
        return STATUS_DONE;
    }
    while (*queue)
        queue = &(*queue)->next;
    *queue = m;
    n->most_waiting = larger(n->most_waiting, ++n->waiting);
    return STATUS_DONE;
}

static status send(transport *t, int peer, const void *from, size_t bytes, send_mode mode,
                   transport_request *request)
{
    const bool waits = mode != SEND_PLAIN || bytes >= ((endpoint *)t)->network->eager_bytes;
    return post(
        t, peer,
        (message){.sends = true, .has_request = waits, .data = (char *)from, .bytes = bytes},
        request);
}

static status receive(transport *t, int peer, void *to, size_t bytes, transport_request *request)
{
    if (bytes)
        memset(to, 0x5A, bytes);
    return post(t, peer, (message){.has_request = true, .data = to, .bytes = bytes}, request);
}

static status test(transport *t, transport_request *requests, size_t *unused, size_t count)
{
    network *const n = ((endpoint *)t)->network;
    status outcome = STATUS_DONE;
    for (size_t i = 0; i < count; i++) {
        message *const m = (message *)requests[i];
        if (!m->matched || draw(&n->seed) % 3 == 0)
            continue;
        if (m->failed)
            outcome = STATUS_TRANSPORT_FAILED;
        message_free(m);
        requests[i] = unused[i] = 0;
        n->requests--;
    }
    return outcome;
}

static status wait_for(transport *t, transport_request *request)
{
    network *const n = ((endpoint *)t)->network;
    status outcome = STATUS_DONE;
    while (*request) {
        n->give_way(n);
        outcome = test(t, request, &(size_t){0}, 1);
    }
    return outcome;
}

static void abandon(transport *t, transport_request request)
{
    message *const m = (message *)request;
    ((endpoint *)t)->network->abandoned++;
    m->has_request = false;
    if (m->matched)
        message_free(m);
}

network *network_create(int ranks, int remote_ranks, size_t eager_bytes, uint64_t seed)
{
    network *const n = calloc(1, sizeof *n);
    n->groups = (trial){.ranks = ranks, .remote_ranks = remote_ranks};
    n->eager_bytes = eager_bytes;
    n->seed = seed;
    for (int p = 0; p < MOST_PROCESSES; p++)
        n->endpoints[p] = (endpoint){{send, receive, test, wait_for, .abandon = abandon}, n, p};
    return n;
}

void network_free(network *n)
{
    const int processes = n->groups.ranks + n->groups.remote_ranks;
    for (int from = 0; from < processes; from++)
        for (int to = 0; to < processes; to++)
            for (message *m = n->unmatched[from][to], *next; m; m = next) {
                next = m->next;
                message_free(m);
            }
    free(n);
}
