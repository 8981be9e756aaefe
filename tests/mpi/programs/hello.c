/* The least program: one sum, checked. With the argument `die`, each rank then lists the memory
 * that it shares and is killed. It stands alone, so that a test can build it as a user would. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static void list_shared_memory(void)
{
    FILE *const maps = fopen("/proc/self/maps", "r");
    char line[1024];
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, " rw-s ")) {
            printf("shares %s", line);
            fflush(stdout);
        }
    if (maps)
        fclose(maps);
}

int main(int argc, char **argv)
{
    int one = 1, sum = 0, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    puts("summed");
    if (argc > 1 && !strcmp(argv[1], "die")) {
        list_shared_memory();
        MPI_Barrier(MPI_COMM_WORLD);
        raise(SIGKILL);
    }
    MPI_Finalize();
    return sum != size;
}
