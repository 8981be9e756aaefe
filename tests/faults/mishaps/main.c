/* mishaps NAME [ARGUMENT] */
#include "mishaps.h"

#include <stdlib.h>
#include <string.h>

// clang-format off
#define MISHAP(name) {#name, name}
// clang-format on

static const struct {
    const char *name;
    void (*run)(void);
} mishaps[] = {
    MISHAP(killed_in_a_collective),
    MISHAP(aborts),
    MISHAP(forks),
    MISHAP(spawns),
    MISHAP(forbids_single_copy_midway),
    MISHAP(million_calls),
    MISHAP(uses_up_tags),
    MISHAP(uses_up_mailboxes),
    MISHAP(uses_up_buffers),
    MISHAP(wraps_device_counters),
    MISHAP(tours),
    MISHAP(writes_a_file),
    MISHAP(starts_inside_finalize),
};

char **arguments;

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    join_job();
    int i = 0;
    while (argc > 1 && i < COUNT(mishaps) && strcmp(argv[1], mishaps[i].name) != 0)
        i++;
    CHECK(argc > 1 && i < COUNT(mishaps), "name a mishap");
    arguments = argv + 2;
    doing("%s", argv[1]);
    mishaps[i].run();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
