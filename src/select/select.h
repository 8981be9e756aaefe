/* Decides how a call runs, from facts that are equal on all of its ranks. */
#pragma once

#include "core/call.h"
#include "exec/offload/device.h"
#include "select/settings.h"
#include "shm/node.h"

typedef enum { PATH_NODE, PATH_P2P, PATH_DEVICE, PATH_HOST, PATHS } path;

const char *path_name(path which);

/* What all ranks of a communicator have agreed that they can use. */
typedef struct {
    const node *node;           /* whose pool they all share; or NULL */
    const device *device;       /* or NULL */
    bool host_gathers_directly; /* its nonblocking gather does, so the senders may differ in size */
    const preference *hints;    /* by collective, from the communicator's info keys; or NULL */
} abilities;

typedef struct {
    path path;
    const char *reason; /* why the host, or why not as preferred; or NULL. Lasts for ever */
    method method;      /* on any path but the host's */
    bool is_default;    /* nothing that the user has set bears on the collective */
    bool may_ask;       /* a rank that has room to spare asks the others for the size */
    bool announces;     /* the receivers learn the size from the senders; see announce.h */
} choice;

typedef struct {
    const preference *preference; /* never PREFERENCE_NONE */
    source source;
    const rule *rule; /* where the source has rules */
} selection;

/* The first source that has a preference for the call. */
selection find_preference(const settings *s, const abilities *can, const call *c, form shape);

void choose(choice *result, const settings *s, const abilities *can, const call *c, form shape);

/* Tutti's own choice among the plans. `is_default` must be set. */
void choose_plan(choice *result, const settings *s, const abilities *can, const call *c,
                 form shape);

/* Whether some call of the collective might be asked to go there. */
bool may_prefer_host(const settings *s, const abilities *can, collective which);
/* Likewise for a device. */
bool may_use_device(const settings *s, const abilities *can, collective which);

/* Calls with blocks shorter than this all take the flat algorithm in shared memory, in its
 * eager form. */
size_t eager_limit(const settings *s, const abilities *can, collective which, int ranks,
                   form shape);
