/* What Tutti needs of a GPU's driver. It calls only one that the process has loaded, and never
 * starts it: that would fix the choice of GPU before the program has made it, and spoil a fork. */
#pragma once

#include "base/basics.h"

typedef struct gpu_driver gpu_driver;

/* Where a buffer lies. */
typedef struct {
    const gpu_driver *driver; /* NULL: in ordinary memory */
    void *context;            /* the rest is the driver's */
    int device;
} gpu_place;

struct gpu_driver {
    const char *library;
    /* Finds its functions in that library. False if one is missing. */
    bool (*load)(void *library);
    /* Sets the place if so. False also while the driver has not been started. */
    bool (*owns)(const void *address, gpu_place *place);
    /* Starts a copy, which follows the thread's earlier ones. This and the next three return false
     * if they fail. All but this one may be NULL. */
    bool (*copy)(const gpu_place *place, void *to, const void *from, size_t bytes);
    bool (*end_copies)(void);
    /* All calls from `copy` on stand between these two. */
    bool (*enter)(const gpu_place *place);
    bool (*leave)(const gpu_place *place);
    /* Lets the GPU reach ordinary pages directly. It is only a hint. */
    void (*pin)(void *pages, size_t bytes);
    void (*unpin)(void *pages);
};

extern const gpu_driver cuda_driver, rocm_driver, level_zero_driver;
