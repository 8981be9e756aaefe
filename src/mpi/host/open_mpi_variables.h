/* Open MPI's MCA variables, however they were set. Under another host there are none. */
#pragma once

#include <stdbool.h>

/* From opal/mca/base/mca_base_var.h. */
typedef enum { MCA_INT = 0, MCA_UNSIGNED_LONG = 2 } mca_type;

/* The address of the value, in the variable's own type. NULL if there is no such variable. */
const void *mca_value(const char *name);
/* The same, but NULL too if nobody has set it. */
const void *mca_preference(const char *name);
/* Makes Open MPI look for the value of a variable whose component it lacks. It writes to `storage`
 * until it ends. */
void mca_declare(const char *framework, const char *component, const char *name, mca_type type,
                 void *storage);
