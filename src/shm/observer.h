/* The steps of which every shared-memory algorithm is made. The verifier and its clock watch them,
 * so they judge the code that runs. Nothing else sets the observer, and the linker drops the tests.
 */
#pragma once

#include "shm/loans.h"

typedef enum {
    SHM_CLAIM,   /* room for a message: step, data, bytes, readers and slot */
    SHM_PUBLISH, /* the claimed message */
    SHM_EXPECT,  /* starts fetching messages */
    SHM_READ,    /* finds a message: peer and step */
    SHM_FINISH,  /* releases all messages up to the step */
    SHM_RELEASE, /* changes a flag at `data`, inside a message */
    SHM_ACQUIRE, /* looks at such a flag */
    SHM_COPY,    /* copies or combines bytes from `data` */
    SHM_REMOTE,  /* copies bytes to or from a peer's buffer, through the kernel */
} shm_event_kind;

typedef struct {
    shm_event_kind kind;
    const void *data;
    size_t bytes;
    step_number step;
    int peer;
    const audience *readers;
    const slot *slot;
} shm_event;

extern void (*shm_observer)(const shm_event *);

#define OBSERVE(...) (shm_observer ? shm_observer(&(shm_event){.kind = __VA_ARGS__}) : (void)0)
