#include "mpi/init/devices.h"

#include "exec/offload/devices/shm/shm.h"
#include "mpi/host/agree.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The folder of this library's own file, wherever links to it lie. */
static bool find_own_folder(char folder[PATH_MAX])
{
    Dl_info self;
    if (!dladdr(&job, &self) || !realpath(self.dli_fname, folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

/* A plug-in's symbols stay local: Sandia's Portals brings libev, whose event_add would take the
 * place of libevent's in Open MPI. It is never unloaded, as its libraries may leave handlers. */
static const device_functions *functions_for(device_kind kind, error_text *why)
{
    if (kind == DEVICE_SHM)
        return &shm_device;
    char folder[PATH_MAX], file[PATH_MAX + 32];
    if (!find_own_folder(folder)) {
        set_error(why, "Tutti's library is no longer where it was loaded from");
        return NULL;
    }
    snprintf(file, sizeof file, "%s/%s.so", folder, device_names[kind]);
    void *const plug_in = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    const device_functions *const functions = plug_in ? dlsym(plug_in, "tutti_device") : NULL;
    if (!functions)
        set_error(why, "%s", dlerror());
    return functions;
}

static int count_local_ranks(void)
{
    int count = 0;
    for (int rank = 0; rank < job.ranks; rank++)
        count += job.homes[rank].node == job.homes[job.rank].node;
    return count;
}

/* Returns whether all ranks succeeded. The first that did not says why. */
static bool all_succeeded(bool mine, const error_text *why)
{
    const int first = first_to_say(!mine, job.world);
    if (first == job.rank && job.settings.device != DEVICE_SHM)
        log_line("carrying on without the %s device, which rank %d cannot open: %s",
                 device_names[job.settings.device], first, why->text);
    return first == NOBODY;
}

static bool connect_all(const device_address *mine)
{
    error_text why = {"out of memory"};
    device_address *const addresses = calloc((size_t)job.ranks, sizeof *addresses);
    bool connected = all_succeeded(addresses, &why);
    if (connected) {
        host.MPI_Allgather(mine, sizeof *mine, MPI_BYTE, addresses, sizeof *mine, MPI_BYTE,
                           job.world);
        connected = all_succeeded(
            job.device->functions->connect(job.device, addresses, job.ranks, &why), &why);
    }
    free(addresses);
    return connected;
}

void devices_open(void)
{
    if (job.settings.device == DEVICE_NONE)
        return;
    error_text why;
    device_address mine = {{0}};
    const device_setup setup = {job.node.pool, job.rank, count_local_ranks()};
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
