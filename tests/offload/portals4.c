/* The portals4 device on whichever Portals is installed. */
#include "network.h"
#include "trigger/devices/network/group.h"
#include "trigger/devices/portals4/portals.h"

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

bool has_cancelled;

/* Sandia's implementation is safe with them while no message arrives. */
static void increments(member *m)
{
    ((network *)m->device)->engine->adds_by_message = false;
    group_card card;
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(has_triggered_increments)};
    return run_network_tests("portals4") + cmocka_run_group_tests(tests, NULL, NULL);
}
