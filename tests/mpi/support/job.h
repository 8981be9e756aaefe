/* What every MPI test program shares: its place in the job, and how it fails. */
#pragma once

#include "base/basics.h"

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define WORLD MPI_COMM_WORLD
#define COUNT(array) ((int)LENGTH(array))
#define CHECK(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

/* PERSISTENT_CALL(Bcast) is MPI_Bcast_init, or Open MPI 4's extension of that name. */
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#define PERSISTENT_CALL(name) MPIX_##name##_init
#else
#define PERSISTENT_CALL(name) MPI_##name##_init
#endif

enum { MAX_RANKS = 64, GUARD = 64, BLANK_BYTE = 0x5a };

extern int rank, size;

/* Follows MPI_Init. From here on a crash or an MPI error says what the rank was doing. */
void join_job(void);
/* Names the work at hand, and allows it half the job's time: a hang then says where it is. */
__attribute__((format(printf, 1, 2))) void doing(const char *format, ...);
/* Ends the job. No collective carries a verdict, so a broken one cannot hide its failure. */
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);

/* Never NULL. */
void *allocate(size_t bytes);
/* A figure of /proc/self/status, such as "VmRSS". */
long memory_kib(const char *field);
void check_growth(long kib, long limit_kib);
MPI_Datatype committed(MPI_Datatype type);
MPI_Op user_op(MPI_User_function *function, bool commutes);
