/* Runs a command with single copy forbidden. */
#include "forbid.h"

#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 1 && forbid_single_copy())
        execvp(argv[1], argv + 1);
    perror("without_single_copy COMMAND");
    return 1;
}
