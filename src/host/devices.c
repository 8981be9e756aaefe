#include "host/devices.h"

#include "host/functions.h"
#include "host/job.h"
#include "trigger/devices/shm/shm.h"

#include <stdlib.h>

static const device_functions *functions_for(device_kind kind, refusal *why)
{
    if (kind == DEVICE_SHM)
        return &shm_device;
    refuse(why, "this build has no such device");
    return NULL;
}

/* Returns whether all ranks succeeded. The first that did not says why. */
static bool all_succeeded(bool mine, const refusal *why)
{
    int first = mine ? job.ranks : job.rank;
    host.MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, job.world);
    if (first == job.rank && job.settings.device != DEVICE_SHM)
        complain("carrying on without the %s device, which rank %d cannot open: %s",
                 device_names[job.settings.device], first, why->text);
    return first == job.ranks;
}

static bool connect_all(const device_card *mine)
{
    refusal why;
    device_card *const cards = job_allocate((size_t)job.ranks, sizeof *cards);
    host.MPI_Allgather(mine, sizeof *mine, MPI_BYTE, cards, sizeof *mine, MPI_BYTE, job.world);
    const bool connected = job.device->functions->connect(job.device, cards, job.ranks, &why);
    free(cards);
    return all_succeeded(connected, &why);
}

void devices_open(void)
{
    if (job.settings.device == DEVICE_NONE)
        return;
    refusal why;
    device_card mine = {{0}};
    const device_setup setup = {job.node.pool, job.node.single_copy, job.rank};
    const device_functions *const functions = functions_for(job.settings.device, &why);
    job.device = functions ? functions->open(&setup, &mine, &why) : NULL;
    if (!all_succeeded(job.device, &why) || !connect_all(&mine))
        devices_close();
}

void devices_close(void)
{
    if (job.device)
        job.device->functions->close(job.device);
    job.device = NULL;
}
