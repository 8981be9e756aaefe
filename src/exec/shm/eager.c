#include "exec/shm/eager.h"

char *eager_wait_to_claim(channel_call k, size_t bytes, audience readers)
{
    char *data;
    k.channel->awaited = NOBODY;
    for (unsigned turns = 0; !(data = channel_claim(&k, 0, bytes, readers, EAGER_WINDOW)) &&
                             k.channel->failure == STATUS_DONE;)
        channel_idle(k.channel, false, &turns);
    return data;
}

message eager_wait_to_read(channel_call k, int sender)
{
    message m;
    for (unsigned turns = 0;
         !(m = channel_read(&k, sender, 0)).data && k.channel->failure == STATUS_DONE;)
        channel_idle(k.channel, true, &turns);
    return m;
}
