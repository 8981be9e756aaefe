/* Decides how a call runs, from facts that are equal on all of its ranks. */
#pragma once

#include "call/call.h"
#include "choose/settings.h"
#include "trigger/device.h"

typedef enum { PATH_NODE, PATH_P2P, PATH_DEVICE, PATH_HOST, PATHS } path;

const char *path_name(path which);

/* What all ranks of a communicator have agreed that they can use. */
typedef struct {
    bool node;                  /* they share a node and its pool */
    const device *device;       /* or NULL */
    bool host_gathers_directly; /* its nonblocking gather does, so the senders may differ in size */
    const wish *hints;          /* by collective, from the communicator's info keys; or NULL */
} abilities;

typedef struct {
    path path;
    const char *reason; /* why the host, or why not as wished; or NULL. Lasts for ever */
    method method;      /* for a plan */
    bool is_default;    /* nothing that the user has set bears on the collective */
    bool may_ask;       /* a rank that has room to spare asks the others for the size */
    bool announces;     /* the receivers learn the size from the senders; see announce.h */
} choice;

typedef struct {
    const wish *wish; /* never WISH_NONE */
    source source;
    const rule *rule; /* where the source has rules */
} verdict;

/* The first source that has a wish for the call. */
verdict find_wish(const settings *s, const abilities *can, const call *c, form shape);

void choose(choice *result, const settings *s, const abilities *can, const call *c, form shape);

/* Tutti's own choice among the plans. `is_default` must be set. */
void choose_plan(choice *result, const settings *s, const abilities *can, const call *c,
                 form shape);

/* Blocking calls with blocks shorter than this all take the node path in its brief form. */
size_t brief_limit(const settings *s, const abilities *can, collective which, int ranks);
