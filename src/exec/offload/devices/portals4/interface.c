/* Opening and closing the network interface. */
#include "exec/offload/devices/portals4/portals.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An interface grants what it can of these. */
enum { HANDLES = 1 << 14, TRIGGERS = 4096, EVENTS = 1024 };
enum { OWN_ENTRIES = 2 }; /* for alarms and early signals */
static const ptl_ni_limits_t preferences = {
    .max_entries = HANDLES,
    .max_unexpected_headers = HANDLES,
    .max_mds = HANDLES,
    .max_cts = HANDLES,
    .max_eqs = 1,
    .max_pt_index = PORTAL_INDEX,
    .max_iovecs = 1,
    .max_list_size = HANDLES,
    .max_triggered_ops = TRIGGERS,
    .max_msg_size = 1 << 30,
    .max_atomic_size = 1 << 30,
};

/* Sandia's reference implementation is known by a macro of its header. Over shared memory it has
 * three faults, each a hang:
 * - A put that does not fit one of its buffers deadlocks it, if another such put set it off.
 * - It has 500 buffers, takes one for each operation that waits, and spins if none is left.
 * - Its thread looks at a message's record after freeing it. If a triggered increment has just
 * taken that record, the message is never acknowledged. */
#ifdef PTL_ME_APPEND_OPTIONS_MASK
static const bool is_sandias = true;
#else
static const bool is_sandias = false;
#endif
enum { SANDIAS_MESSAGE = 768, SANDIAS_DEPTH = 400 };

typedef struct {
    ptl_process_t process;
    uid_t user;
} portals_address;

static bool succeeded(int code, const char *what, error_text *why)
{
    const char *const meaning = code == PTL_NO_SPACE      ? "PTL_NO_SPACE"
                                : code == PTL_ARG_INVALID ? "PTL_ARG_INVALID"
                                : code == PTL_NO_INIT     ? "PTL_NO_INIT"
                                : code == PTL_FAIL        ? "PTL_FAIL"
                                                          : "an error";
    return code == PTL_OK || set_error(why, "%s returned %s (%d)", what, meaning, code);
}

static ptl_me_t any_signal(const engine *e)
{
    ptl_me_t entry = portals_entry(e, NULL, 0, kind_bits(MESSAGE_SIGNAL));
    entry.ignore_bits = ((ptl_match_bits_t)1 << KIND_SHIFT) - 1;
    return entry;
}

/* A signal has no data, so the overflow list needs no room. Portals keeps its header, and counts it
 * when the entry for that sender's signals is appended. */
static bool append_entries(engine *e, error_text *why)
{
    const ptl_me_t for_alarms =
        portals_entry(e, e->alarm_bytes, MOST_CONTEXTS, kind_bits(MESSAGE_ALARM));
    const ptl_me_t for_signals = any_signal(e);
    return succeeded(PtlMEAppend(e->interface, PORTAL_INDEX, &for_alarms, PTL_PRIORITY_LIST, NULL,
                                 &e->alarms),
                     "PtlMEAppend", why) &&
           succeeded(PtlMEAppend(e->interface, PORTAL_INDEX, &for_signals, PTL_OVERFLOW_LIST, NULL,
                                 &e->overflow),
                     "PtlMEAppend", why);
}

/* Until a logical interface has its map, it may be asked only for what goes into the map. */
static bool open_interface(engine *e, ptl_ni_limits_t *granted, error_text *why)
{
    return (e->has_library = succeeded(PtlInit(), "PtlInit", why)) &&
           succeeded(PtlNIInit(PTL_IFACE_DEFAULT, PTL_NI_MATCHING | PTL_NI_LOGICAL, PTL_PID_ANY,
                               &preferences, granted, &e->interface),
                     "PtlNIInit", why);
}

static bool open_portal(engine *e, error_text *why)
{
    const ptl_md_t alarm = {&e->alarm, 1, .eq_handle = PTL_EQ_NONE, .ct_handle = PTL_CT_NONE};
    ptl_pt_index_t index;
    return succeeded(PtlGetUid(e->interface, &e->user), "PtlGetUid", why) &&
           succeeded(PtlEQAlloc(e->interface, EVENTS, &e->events), "PtlEQAlloc", why) &&
           (e->has_index = succeeded(PtlPTAlloc(e->interface, 0, e->events, PORTAL_INDEX, &index),
                                     "PtlPTAlloc", why)) &&
           succeeded(PtlMDBind(e->interface, &alarm, &e->alarm_source), "PtlMDBind", why) &&
           append_entries(e, why);
}

static bool find_facts(const engine *e, const ptl_ni_limits_t *granted, engine_facts *facts,
                       error_text *why)
{
    portals_address mine = {.user = geteuid()};
    if (!succeeded(PtlGetPhysId(e->interface, &mine.process), "PtlGetPhysId", why))
        return false;
    memcpy(&facts->address, &mine, sizeof mine);
    facts->abilities = (engine_abilities){
        "Portals 4",
        .largest_message = smaller(granted->max_msg_size, is_sandias ? SANDIAS_MESSAGE : SIZE_MAX)};
    portals_find_atomics(granted->max_atomic_size, &facts->abilities);
    facts->depth =
        smaller((size_t)granted->max_triggered_ops, is_sandias ? SANDIAS_DEPTH : SIZE_MAX);
    const size_t handles =
        smaller(smaller((size_t)granted->max_cts, (size_t)granted->max_mds),
                smaller((size_t)granted->max_entries, (size_t)granted->max_list_size));
    facts->counters = handles - smaller(handles, OWN_ENTRIES);
    facts->keeps_early_signals = true;
    return true;
}

engine *engine_open(const device_setup *setup, void *alarms, engine_facts *facts, error_text *why)
{
    engine *const e = malloc(sizeof *e);
    if (!e) {
        set_error(why, "out of memory");
        return NULL;
    }
    *e = (engine){.interface = PTL_INVALID_HANDLE,
                  .events = PTL_INVALID_HANDLE,
                  .alarms = PTL_INVALID_HANDLE,
                  .overflow = PTL_INVALID_HANDLE,
                  .alarm_source = PTL_INVALID_HANDLE,
                  .alarm_bytes = alarms,
                  .alarm = 1,
                  .process = setup->process,
                  .adds_by_message = is_sandias};
    ptl_ni_limits_t granted;
    if (open_interface(e, &granted, why) && find_facts(e, &granted, facts, why))
        return e;
    engine_close(e);
    return NULL;
}

/* A map that another user of the interface has set may number the processes differently. */
static bool set_map(const engine *e, const ptl_process_t *map, size_t count, error_text *why)
{
    const int code = PtlSetMap(e->interface, count, map);
    if (code == PTL_IGNORED)
        return set_error(why, "another library already uses Portals' matching, logical interface");
    return succeeded(code, "PtlSetMap", why);
}

size_t engine_connect(engine *e, const engine_address *all, int processes, error_text *why)
{
    const size_t count = (size_t)processes;
    ptl_process_t *const map = malloc(count * sizeof *map);
    bool usable = map || set_error(why, "out of memory");
    for (size_t i = 0; map && usable && i < count; i++) {
        portals_address theirs;
        memcpy(&theirs, &all[i], sizeof theirs);
        map[i] = theirs.process;
        if (theirs.user != geteuid())
            usable = set_error(why, "rank %zu runs as another user", i);
    }
    usable = usable && set_map(e, map, count, why) && open_portal(e, why);
    free(map);
    return usable ? MOST_CONTEXTS : 0;
}

static bool exists(ptl_handle_any_t handle)
{
    return !PtlHandleIsEqual(handle, PTL_INVALID_HANDLE);
}

void engine_stop(engine *e, bool abandons)
{
    (void)abandons; /* those were cancelled */
    if (exists(e->alarms))
        portals_unlink(e->alarms);
    if (exists(e->overflow)) {
        const ptl_me_t unclaimed = any_signal(e); /* by groups that failed */
        PtlMESearch(e->interface, PORTAL_INDEX, &unclaimed, PTL_SEARCH_DELETE, NULL);
        portals_unlink(e->overflow);
    }
}

void engine_close(engine *e)
{
    if (exists(e->alarm_source))
        PtlMDRelease(e->alarm_source);
    if (e->has_index)
        PtlPTFree(e->interface, PORTAL_INDEX);
    if (exists(e->events))
        PtlEQFree(e->events);
    if (exists(e->interface))
        PtlNIFini(e->interface);
    if (e->has_library)
        PtlFini();
    free(e);
}
