/* `tutti doctor`: checks the options and starts the ranks, whose program is in doctor/ranks. */
#include "bench/grid.h"
#include "commands.h"

#include <stdlib.h>

static const command_option options[] = {
    {"ranks", 'n', NEEDS_VALUE, "N", "ranks to start (one for each core)", take_ranks, NULL},
    {"mpi", 0, NEEDS_VALUE, "NAME", "the host MPI: openmpi, mpich or abi", take_host, NULL},
};

static const option_table table = {
    "doctor",
    "usage: tutti doctor [OPTIONS]\n"
    "       mpirun -n RANKS tutti doctor\n\n"
    "Starts a short job, and says what Tutti finds there, what costs speed, and how to cure it.\n"
    "Start it as you start your programs, so that it sees their nodes and their binding.\n",
    options, LENGTH(options)};

int command_doctor(int argc, char **argv)
{
    static grid given;
    error_text why;
    const options_outcome outcome = take_grid_options(&table, argc, argv, &given, "8", &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&table, outcome, &why);
    launch("doctor", given.launch, NULL, (char *[]){NULL}, &why);
    log_line("%s", why.text);
    return EXIT_FAILURE;
}
