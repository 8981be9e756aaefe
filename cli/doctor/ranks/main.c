/* The MPI program behind `tutti doctor`. It learns what the library found from its report. */
#include "base/text.h"
#include "bench/ranks/calls.h"
#include "bench/ranks/gate.h"
#include "doctor/examination.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Returns a file in memory, which the library will write; or -1. */
static int ask_for_report(void)
{
    char name[32];
    const int descriptor = memfd_create("report", MFD_CLOEXEC);
    snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    unsetenv("TUTTI_COMPARE");
    unsetenv("TUTTI_TRACE");
    return descriptor < 0 || setenv("TUTTI_REPORT", name, 1) ? -1 : descriptor;
}

static void try_calls(void)
{
    MPI_Comm node;
    MPI_Request request;
    int sum = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_MAX, node);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_MAX, node, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&node);
}

int main(void)
{
    static examination found;
    const int report = ask_for_report();
    if (report < 0) {
        log_line("cannot make a file in memory: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    gate g;
    MPI_Init(NULL, NULL);
    gate_open(&g);
    found.ranks = g.ranks;
    found.nodes = g.nodes;
    found.is_crowded = g.crowded;
    found.link = gate_link(&g);
    g.allreduce(&(int){process_is_unbound()}, &found.unbound_ranks, 1, MPI_INT, MPI_SUM,
                MPI_COMM_WORLD);
    name_host(found.host, sizeof found.host);
    try_calls();
    gate_close(&g);
    MPI_Finalize();
    if (g.rank)
        return EXIT_SUCCESS;
    if (!examination_read_report(&found, report)) {
        log_line("Tutti's library did not start in front of %s", found.host);
        return EXIT_FAILURE;
    }
    print_examination(&found, stdout);
    return EXIT_SUCCESS;
}
