/* Finds which MPI a command will use. */
#pragma once

#include "run/probe.h"

typedef enum {
    NO_SIGN,
    SIGN_LAUNCHER, /* nothing but the launcher that started this process */
    SIGN_NAMED,    /* an MPI program is named in the arguments or in a script */
    SIGN_MPI4PY,   /* a Python that has mpi4py */
    SIGN_LINKED,   /* the program itself loads an MPI: the only sign that is certain */
} mpi_sign;

typedef struct {
    mpi_sign sign;
    file_path user;  /* the program, module or launcher that gave the sign */
    linkage linkage; /* of a launcher, at least the host */
} finding;

/* Looks for `name` as execvp does. */
bool find_program(const char *name, file_path *found);

/* Where a script names programs of several MPIs, one of `expected` wins. */
void detect_mpi(char *const *command, const host *expected, finding *found);
/* A launcher is usually installed beside its MPI's library. If not, the soname stays empty. */
void ask_launcher(const host *launcher, finding *found);
