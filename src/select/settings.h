/* The TUTTI_ variables. */
#pragma once

#include "select/link.h"
#include "select/rules.h"

#include <limits.h>

typedef enum { DEVICE_SHM, DEVICE_PORTALS4, DEVICE_OFI, DEVICE_NONE, DEVICE_KINDS } device_kind;
extern const char *const device_names[DEVICE_KINDS];

typedef enum { SINGLE_COPY_OFF, SINGLE_COPY_ON, SINGLE_COPY_AUTO } single_copy_preference;

typedef struct {
    bool disable;
    preference preferences[COLLECTIVES];
    device_kind device;
    single_copy_preference single_copy;
    bool gpu_buffers; /* off: the user promises that collectives get none */
    size_t pool_share, heap_share;
    bool zero_copy;
    bool report;
    char report_file[PATH_MAX]; /* empty: a table on standard error */
    char trace_file[PATH_MAX];  /* or empty */
    bool compare, check, reproducible;
    double timeout; /* seconds, or 0 */
    bool waits_after_timeout;
    bool counted;     /* any of report, trace and compare */
    bool watched;     /* that, check or timeout */
    bool follow_host; /* Open MPI's own settings */
    link_model link;
    char rules_file[PATH_MAX]; /* or empty */
    rulebook book;             /* the caller fills it, and frees it */
} settings;

/* Reads a list of NAME=VALUE, such as `environ`. After a mistake it still reads the rest. With
 * TUTTI_DISABLE on, only the report counts, and nothing is a mistake. */
bool settings_read(settings *s, char *const *variables, error_text *why);
/* Leaves the report, and gives all else its default. */
void settings_keep_report(settings *s);
/* Reads the rules file, if there is one. TUTTI_LINK wins over its link. */
bool settings_read_rules(settings *s, error_text *why);

/* Setting number i in one spelling for each meaning, so that ranks can compare them. */
typedef struct {
    char text[256];
} setting_text;

size_t settings_count(void);
setting_text setting_format(const settings *s, size_t i);
