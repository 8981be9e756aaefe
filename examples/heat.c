/* Heat spreads over a square plate with cold edges, under a lamp that moves round in a circle.
 * Each implicit time step is solved by conjugate gradients. The ranks share out the matrix's rows,
 * so an iteration needs one allgather and two allreduces. The plate is small, as a rank's share is
 * in any program that has been scaled out as far as it will go.
 *
 * This is plain MPI, and knows nothing of Tutti. Usage: heat [STEPS] */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 24, POINTS = SIDE * SIDE, DEFAULT_STEPS = 3000 };
static const double diffusion = 4, tolerance = 1e-10;

typedef struct {
    int first, count; /* this rank's points */
    int block;        /* the most points that any rank has */
} share;

static double dot(share own, const double *a, const double *b)
{
    double part = 0, whole;
    for (int i = 0; i < own.count; i++)
        part += a[i] * b[i];
    MPI_Allreduce(&part, &whole, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return whole;
}

/* product = (1 - diffusion * Laplacian) * vector */
static void multiply(share own, const double *vector, double *product)
{
    static double all[2 * POINTS];
    MPI_Allgather(vector, own.block, MPI_DOUBLE, all, own.block, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int i = 0; i < own.count; i++) {
        const int p = own.first + i, x = p % SIDE, y = p / SIDE;
        const double around = (x > 0 ? all[p - 1] : 0) + (x < SIDE - 1 ? all[p + 1] : 0) +
                              (y > 0 ? all[p - SIDE] : 0) + (y < SIDE - 1 ? all[p + SIDE] : 0);
        product[i] = all[p] + diffusion * (4 * all[p] - around);
    }
}

/* Improves x until matrix * x = b. Returns the number of iterations. */
static int solve(share own, const double *b, double *x)
{
    static double residual[POINTS], direction[POINTS], product[POINTS];
    multiply(own, x, product);
    for (int i = 0; i < own.count; i++)
        direction[i] = residual[i] = b[i] - product[i];
    int iterations = 0;
    for (double norm = dot(own, residual, residual); sqrt(norm) > tolerance; iterations++) {
        multiply(own, direction, product);
        const double length = norm / dot(own, direction, product), old_norm = norm;
        for (int i = 0; i < own.count; i++) {
            x[i] += length * direction[i];
            residual[i] -= length * product[i];
        }
        norm = dot(own, residual, residual);
        for (int i = 0; i < own.count; i++)
            direction[i] = residual[i] + norm / old_norm * direction[i];
    }
    return iterations;
}

static double lamp(int point, long step)
{
    const int x = point % SIDE, y = point / SIDE;
    const double angle = (double)step / 50;
    const double dx = x - SIDE * (2 + cos(angle)) / 4, dy = y - SIDE * (2 + sin(angle)) / 4;
    return exp(-(dx * dx + dy * dy) / 4);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_STEPS;
    if (steps < 1 || ranks > POINTS) {
        fprintf(stderr, "usage: heat [STEPS], on at most %d ranks\n", POINTS);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    const int block = (POINTS + ranks - 1) / ranks, left = POINTS - rank * block;
    const share own = {rank * block, left < block ? left : block, block};

    static double temperature[POINTS], heated[POINTS];
    long iterations = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    const double began = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        for (int i = 0; i < own.count; i++)
            heated[i] = temperature[i] + lamp(own.first + i, step);
        iterations += solve(own, heated, temperature);
    }
    const double warmth = sqrt(dot(own, temperature, temperature) / POINTS);
    if (rank == 0)
        printf("RMS temperature %.8f after %ld steps and %ld iterations, in %.2f s\n", warmth,
               steps, iterations, MPI_Wtime() - began);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
