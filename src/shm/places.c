#include "shm/places.h"

#include <hwloc.h>
#include <string.h>

static place place_of(hwloc_topology_t topology, hwloc_obj_t processor)
{
    static const hwloc_obj_type_t types[LEVELS] = {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE,
                                                   HWLOC_OBJ_L3CACHE, HWLOC_OBJ_CORE};
    place result = {{0}};
    for (int level = 0; processor && level < LEVELS; level++) {
        hwloc_obj_t around = hwloc_get_next_obj_covering_cpuset_by_type(topology, processor->cpuset,
                                                                        types[level], NULL);
        result.within[level] = around ? around->logical_index : 0;
    }
    return result;
}

void find_places(const int *processors, int ranks, place *places)
{
    memset(places, 0, (size_t)ranks * sizeof *places);
    bool bound = false;
    for (int rank = 0; rank < ranks; rank++)
        bound |= processors[rank] != processors[0];

    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology))
        return;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (!hwloc_topology_load(topology)) {
        const int count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
        for (int rank = 0; rank < ranks; rank++)
            places[rank] = place_of(
                topology, bound ? hwloc_get_pu_obj_by_os_index(topology, (unsigned)processors[rank])
                                : hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU,
                                                        (unsigned)(rank * count / ranks)));
    }
    hwloc_topology_destroy(topology);
}

int parting_level(const place *a, const place *b)
{
    int level = 0;
    while (level < LEVELS && a->within[level] == b->within[level])
        level++;
    return level;
}
