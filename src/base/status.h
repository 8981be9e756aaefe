/* How work stands. The host layer turns the failures into MPI error classes. */
#pragma once

typedef enum {
    STATUS_DONE,
    STATUS_PENDING,
    STATUS_NO_MEMORY,
    STATUS_TRUNCATED,        /* a block arrived that is longer than its place */
    STATUS_MISMATCH,         /* the ranks have made different calls */
    STATUS_TRANSPORT_FAILED, /* a copy between processes, or a device operation */
    STATUS_HOST_FAILED,      /* plus the class of the host's error */
} status;
