#include "shm/pingpong.h"

/* They are for channels that last, and must leave the pool to others. */
enum { MESSAGES_BEFORE_MAKING = 8, MOST_CHANNELS = 8 };
enum { MADE_BYTES = PINGPONGS_EACH * PINGPONG_BYTES };

pingpongs pingpongs_wanted(void)
{
    return (pingpongs){.messages_before_making = MESSAGES_BEFORE_MAKING};
}

static void make(pingpongs *s, node *n)
{
    node_lock(n);
    if (n->channels_with_pingpongs < MOST_CHANNELS)
        s->made = pool_allocate_pages(n->pool, MADE_BYTES);
    n->channels_with_pingpongs += s->made != 0;
    node_unlock(n);
    for (size_t i = 0; s->made && i < PINGPONGS_EACH; i++)
        s->held[s->count++] = s->made + i * PINGPONG_BYTES;
}

pool_ref pingpong_take(pingpongs *s, node *n)
{
    if (s->messages_before_making && --s->messages_before_making == 0)
        make(s, n);
    return s->count ? s->held[--s->count] : 0;
}

void pingpongs_free(node *n, pool_ref made)
{
    if (made) {
        pool_free(n->pool, made, MADE_BYTES);
        n->channels_with_pingpongs--;
    }
}
