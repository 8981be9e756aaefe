/* Threads or processes as the ranks of a job, each with its own device. */
#pragma once

#include "exec/offload/offload.h"
#include "trial.h"

enum { MOST_RANKS = 16 };

/* A device, and how to hobble it. */
typedef struct {
    const device_functions *functions;
    bool shares_pool; /* one mapping for all ranks, so that ThreadSanitizer can follow the data */
    size_t share;     /* of the pool; 0: the usual */
    size_t triggers;  /* 0: its own */
    bool like_a_card; /* no seeds, small fragments, no staging by choice, and often "try later" */
    bool forks;       /* ranks are processes, as a network's library may need */
    const char *(*audit)(void); /* if it forks: NULL, or what is amiss once the device is closed */
} test_device;

typedef struct {
    struct job *job;
    int rank, ranks;
    const test_device *setting;
    pool *pool;
    device *device;
    offload_queue *queue;
    uint64_t seed; /* equal on all ranks at first */
    bool has_failed_queues;
} member;

/* Fails the test if any rank has called job_fail. */
void job_run(const test_device *s, int ranks, void (*body)(member *));
__attribute__((format(printf, 2, 3))) void job_fail(const member *m, const char *format, ...);
void job_barrier(const member *m);
offload_queue *job_queue(const member *m);

typedef struct {
    trial trial;
    method method;
    part *part;
    offload *offload;
} exercise;

exercise exercise_start(const member *m, offload_queue *q, trial t, method how);
/* Ends the process if it hangs. */
status exercise_wait(const member *m, const exercise *e);
/* Waits, checks and frees. Returns a digest of the result. */
uint64_t exercise_finish(const member *m, exercise *e);
/* On all ranks. Waits, checks and frees. */
void exercise_expect_failure(const member *m, exercise *e, status expected);

method method_named(collective which, const char *text);
