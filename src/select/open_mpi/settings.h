/* Turns the variables of Open MPI's `tuned` and `portals4` collectives into rules. */
#pragma once

#include "select/rules.h"

typedef enum { VARIABLE_INT, VARIABLE_LONG, VARIABLE_SWITCH, VARIABLE_TEXT } variable_type;

typedef struct {
    int major_version;
    /* The value of coll_COMPONENT_NAME as text, which lasts until the next call; or NULL. */
    const char *(*look_up)(const char *component, const char *name, variable_type type);
} open_mpi;

/* If something is refused, the rest is still added. */
bool open_mpi_rules(const open_mpi *settings_of, rulebook *book, error_text *why);

/* Looks only at the environment's OMPI_MCA_ variables. */
const char *look_up_in_environment(const char *component, const char *name, variable_type type);
