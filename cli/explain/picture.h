/* A schedule as a timeline of ranks. */
#pragma once

#include "verify/clock.h"

#include <stdio.h>

typedef struct {
    const timeline *timeline;
    const placement *placement; /* or NULL */
    const char *title, *subtitle;
} picture;

/* Refuses one that no browser could show. */
bool picture_is_drawable(const timeline *t, error_text *why);
/* Takes a picture, and writes SVG. */
bool write_picture(const void *what, FILE *to);
