/* `tutti verify` alone, to be linked with a file in which a fault has been planted. */
#include "commands.h"

int main(int argc, char **argv)
{
    return command_verify(argc, argv);
}
