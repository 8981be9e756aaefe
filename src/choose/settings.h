/* The TUTTI_ variables. */
#pragma once

#include "algorithms/catalogue.h"

#include <limits.h>

typedef enum { WISH_AUTO, WISH_HOST, WISH_NODE, WISH_METHOD } wish_kind;

/* How the user wants a collective to run. */
typedef struct {
    wish_kind kind;
    method method;
} wish;

bool wish_parse(collective which, const char *text, wish *result, refusal *why);
method_text wish_format(const wish *w);

typedef enum { DEVICE_SHM, DEVICE_PORTALS4, DEVICE_OFI, DEVICE_NONE, DEVICE_KINDS } device_kind;
extern const char *const device_names[DEVICE_KINDS];

typedef struct {
    wish wishes[COLLECTIVES];
    device_kind device;
    bool single_copy;
    size_t pool_share;
    bool report;
    char report_file[PATH_MAX]; /* empty: a table on standard error */
} settings;

/* Reads a list of NAME=VALUE, such as `environ`. */
bool settings_read(settings *s, char *const *variables, refusal *why);

/* Setting number i in one spelling for each meaning, so that ranks can compare them. */
typedef struct {
    char text[256];
} setting_text;

size_t settings_count(void);
setting_text setting_format(const settings *s, size_t i);
