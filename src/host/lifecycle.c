#include "host/lifecycle.h"

#include "host/accounts.h"
#include "host/communicators.h"
#include "host/datatype.h"
#include "host/devices.h"
#include "host/errors.h"
#include "host/functions.h"
#include "host/gpus.h"
#include "host/guidance.h"
#include "host/job.h"
#include "host/neighbours.h"
#include "host/progress.h"
#include "host/request.h"

#include <fnmatch.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Ends the job in good order if any rank has a complaint. The first such rank makes it. */
static void stop_unless_all(bool content, const refusal *why)
{
    int first = content ? job.ranks : job.rank;
    host.MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, job.world);
    if (first == job.ranks)
        return;
    if (first == job.rank)
        complain("%s", why->text);
    PMPI_Finalize();
    exit(EXIT_FAILURE);
}

static bool settings_match_first_rank(refusal *why)
{
    const size_t count = settings_count();
    setting_text *const first = job_allocate(count, sizeof *first);
    for (size_t i = 0; job.rank == 0 && i < count; i++)
        first[i] = setting_format(&job.settings, i);
    host.MPI_Bcast(first, (int)(count * sizeof *first), MPI_BYTE, 0, job.world);
    bool match = true;
    for (size_t i = 0; i < count; i++) {
        const setting_text mine = setting_format(&job.settings, i);
        if (!strcmp(mine.text, first[i].text))
            continue;
        if (match)
            refuse(why, "settings must be the same on all ranks (see mpirun's -x)");
        match =
            refuse_more(why, "; rank %d has %s, rank 0 has %s", job.rank, mine.text, first[i].text);
    }
    free(first);
    return match;
}

static int stop(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    if (job.forked)
        return MPI_SUCCESS;
    job.declined = "MPI_Finalize has begun";
    accounts_close();
    /* Nobody may still need memory that only this rank has mapped. */
    host.MPI_Barrier(job.world);
    progress_stop();
    requests_stop();
    communicators_stop();
    rulebook_free(&job.settings.book);
    devices_close();
    neighbours_part();
    datatypes_stop();
    PMPI_Comm_free(&job.world);
    PMPI_Comm_free(&job.self);
    return MPI_SUCCESS;
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the newest first. So the program's
 * own callbacks, which may call collectives, all run before this one. */
static void stop_in_finalize(void)
{
    int key;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

/* The standard ABI's library may be a layer over its MPI's own. */
#ifdef MPI_ABI_VERSION
#define MPI_LIBRARIES "libmpi_abi.so*"
#else
#define MPI_LIBRARIES "libmpi?(ch|_abi).so*"
#endif

static int check_library(struct dl_phdr_info *library, size_t size, void *first_mpi)
{
    (void)size;
    const char **const first = first_mpi, *const name = basename(library->dlpi_name);
    if (fnmatch(MPI_LIBRARIES, name, FNM_EXTMATCH))
        return 0;
    if (*first) {
        complain("two MPI libraries are loaded, %s and %s; name the program's with --mpi, or build "
                 "Tutti for it with MPICC=",
                 *first, library->dlpi_name);
        _exit(EXIT_FAILURE);
    }
    *first = library->dlpi_name;
    return 0;
}

void lifecycle_prepare(void)
{
    const char *first = NULL;
    dl_iterate_phdr(check_library, (void *)&first);
    find_functions();
    gpus_note_runtimes();
}

int lifecycle_start(int code)
{
    if (code != MPI_SUCCESS)
        return code;
    int level;
    PMPI_Query_thread(&level);
    job.threaded = level == MPI_THREAD_MULTIPLE;
    PMPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    job.world = job_copy_of(MPI_COMM_WORLD);
    job.self = job_copy_of(MPI_COMM_SELF);

    refusal why;
    stop_unless_all(settings_read(&job.settings, environ, &why) && accounts_open(&why), &why);
    stop_unless_all(settings_match_first_rank(&why), &why);
    stop_unless_all(job.rank > 0 || guidance_read(&why), &why);
    guidance_share();
    neighbours_meet();
    devices_open();
    progress_start();
    stop_in_finalize();
    if (!datatypes_start() || !communicators_start())
        abort_job("out of memory");
    PMPI_Comm_set_errhandler(job.world, MPI_ERRORS_RETURN);
    PMPI_Comm_set_errhandler(job.self, MPI_ERRORS_RETURN);
    accounts_start();
    job.declined = gpus_objection();
    return code;
}
