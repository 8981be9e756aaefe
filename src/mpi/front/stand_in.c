/* A library with nothing in it but the soname of Debian's MPICH. Once it is loaded, the loader
 * takes the core's need of that library as met, and the core calls the program's own MPI. */
typedef int nothing;
