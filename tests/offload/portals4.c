/* The portals4 device on whichever Portals is installed. */
#include "exec/offload/devices/network/group.h"
#include "exec/offload/devices/portals4/portals.h"
#include "network.h"

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

bool has_cancelled;
static bool has_map;

void needs_map(const char *call)
{
    if (!has_map) {
        log_line("%s has come before PtlSetMap", call);
        abort();
    }
}

int strict_set_map(ptl_handle_ni_t interface, ptl_size_t size, const ptl_process_t *map)
{
    has_map = true;
    return PtlSetMap(interface, size, map);
}

int strict_append(ptl_handle_ni_t interface, ptl_pt_index_t index, const ptl_me_t *entry,
                  ptl_list_t list, void *pointer, ptl_handle_me_t *made)
{
    ptl_uid_t own;
    if (PtlGetUid(interface, &own) != PTL_OK || entry->uid != own) {
        log_line("an entry is not for the job's own user alone");
        abort();
    }
    return PtlMEAppend(interface, index, entry, list, pointer, made);
}

/* Sandia's implementation is safe with them while no message arrives. */
static void increments(member *m)
{
    ((network *)m->device)->engine->adds_by_message = false;
    group_address card;
    device_group *const g = tutti_device.join(m->device, 0, 1, &card);
    counter *first, *second;
    tutti_device.make_counter(g, &first);
    tutti_device.make_counter(g, &second);
    tutti_device.post(g, &(device_operation){ACTION_ADD, first, 2, .done = second});
    for (int adds = 0; adds < 2; adds++) {
        if (tutti_device.read_counter(g, second).events)
            job_fail(m, "an increment has not waited for its threshold");
        tutti_device.post(g, &(device_operation){ACTION_ADD, .done = first});
    }
    while (!tutti_device.read_counter(g, second).events)
        sched_yield();
    tutti_device.leave(g);
}

static void has_triggered_increments(void **state)
{
    job_run(&network_setting, 1, increments);
}

/* Its puts would be turned away. */
static void meets_another_user(member *m)
{
    engine_address other = ((network *)m->device)->facts.address;
    other.bytes[sizeof(ptl_process_t)] ^= 1;
    error_text why = {""};
    if (engine_connect(((network *)m->device)->engine, &other, 1, &why) ||
        strcmp(why.text, "rank 0 runs as another user") != 0)
        job_fail(m, "connecting says '%s'", why.text);
}

static void ranks_of_two_users_do_without(void **state)
{
    job_run(&network_setting, 1, meets_another_user);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(has_triggered_increments),
                                       cmocka_unit_test(ranks_of_two_users_do_without)};
    return run_network_tests("portals4") + cmocka_run_group_tests(tests, NULL, NULL);
}
