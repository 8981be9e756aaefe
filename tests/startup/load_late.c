/* Runs the errands of a library that it loads as Python loads mpi4py, after a change of folder. */
#include <dlfcn.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *const library = argc > 1 && !chdir("/") ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    return library ? ((int (*)(void))dlsym(library, "errands"))() : 1;
}
