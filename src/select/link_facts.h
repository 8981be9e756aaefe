/* What Linux tells of a node's link. These are facts of the machine, not measurements, so they are
 * the same from run to run. */
#pragma once

#include "core/placement.h"

/* It has no padding, since it travels. */
typedef struct {
    uint64_t bandwidth; /* bits a second, or 0 if it is not known */
    uint32_t machine;   /* equal for containers on one kernel; 0 if it is not known */
    uint16_t processors;
    bool has_fabric; /* an RDMA adapter: InfiniBand, RoCE, Omni-Path, EFA or Slingshot */
    bool is_shaped;  /* the bandwidth is a token bucket's */
} link_facts;

typedef struct {
    link_facts facts;
    char source[96]; /* of the bandwidth, in words */
} link_reading;

/* `sysfs` is where that is mounted. */
link_reading link_read(const char *sysfs);
/* Of this node, read once. */
const link_reading *machine_link(void);

/* What holds of both nodes. */
link_facts link_facts_join(link_facts a, link_facts b);
/* Takes what holds of all its nodes. */
void placement_learn(placement *where, link_facts all);
