/* What a rank needs of its own, and of the others, to take part in a context. */
#pragma once

#include "exec/offload/offload.h"
#include "select/link_facts.h"
#include "shm/team.h"

/* What each rank tells the others. */
typedef struct {
    int tag; /* -1: this rank can do nothing */
    bool has_queue, has_session, is_loner;
    link_facts link;  /* zeros within one node */
    pool_ref mailbox; /* 0: it has no team */
    group_address queue;
} endpoint;

/* What lies behind its endpoint. */
typedef struct {
    int tag;
    team *team;                   /* of the ranks on this node, or NULL */
    offload_queue *offload_queue; /* or NULL */
} holdings;
