/* fft [N [STEPS]]: the heat equation on a periodic N x N grid, solved spectrally with FFTW. Each
 * step transforms the field and transforms it back, which takes two distributed transposes, and
 * sums its energy. Fails if the answer is wrong. */
#include <fftw3-mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DIFFUSION_PER_STEP 1e-6

typedef struct {
    ptrdiff_t n, rows, first_row, columns, first_column;
    fftw_complex *field;
    double *decay; /* of a wave along one axis, in one step */
} grid;

static void start_as_one_wave(const grid *g)
{
    for (ptrdiff_t i = 0; i < g->n; i++) {
        const double wave = (double)(i <= g->n / 2 ? i : i - g->n);
        g->decay[i] = exp(-DIFFUSION_PER_STEP * wave * wave) / (double)g->n;
    }
    for (ptrdiff_t i = 0; i < g->rows; i++)
        for (ptrdiff_t j = 0; j < g->n; j++) {
            const double phase = 2 * M_PI * (double)(g->first_row + i + 2 * j) / (double)g->n;
            g->field[i * g->n + j][0] = cos(phase);
            g->field[i * g->n + j][1] = sin(phase);
        }
}

/* On the transposed spectrum. Returns the mean square of the field. */
static double diffuse(const grid *g)
{
    double energy = 0;
    for (ptrdiff_t j = 0; j < g->columns; j++)
        for (ptrdiff_t i = 0; i < g->n; i++) {
            double *const z = g->field[j * g->n + i];
            const double factor = g->decay[g->first_column + j] * g->decay[i];
            z[0] *= factor;
            z[1] *= factor;
            energy += z[0] * z[0] + z[1] * z[1];
        }
    MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return energy;
}

static double solve(grid *g, long steps)
{
    const size_t room = (size_t)fftw_mpi_local_size_2d_transposed(
        g->n, g->n, MPI_COMM_WORLD, &g->rows, &g->first_row, &g->columns, &g->first_column);
    fftw_complex *const other = fftw_alloc_complex(room), *const spectrum =
                                                              fftw_alloc_complex(room);
    g->decay = fftw_alloc_real((size_t)g->n);
    const unsigned effort = FFTW_ESTIMATE | FFTW_DESTROY_INPUT; /* the same plan on every run */
    fftw_plan forward = fftw_mpi_plan_dft_2d(g->n, g->n, other, spectrum, MPI_COMM_WORLD,
                                             FFTW_FORWARD, effort | FFTW_MPI_TRANSPOSED_OUT);
    fftw_plan backward = fftw_mpi_plan_dft_2d(g->n, g->n, spectrum, other, MPI_COMM_WORLD,
                                              FFTW_BACKWARD, effort | FFTW_MPI_TRANSPOSED_IN);
    g->field = other;
    start_as_one_wave(g);
    g->field = spectrum;
    double energy = 1;
    for (long step = 0; step < steps; step++) {
        fftw_execute(forward);
        energy = diffuse(g);
        fftw_execute(backward);
    }
    fftw_destroy_plan(forward);
    fftw_destroy_plan(backward);
    fftw_free(other);
    fftw_free(spectrum);
    fftw_free(g->decay);
    return energy;
}

int main(int argc, char **argv)
{
    grid g = {.n = argc > 1 ? atol(argv[1]) : 32};
    const long steps = argc > 2 ? atol(argv[2]) : 100000;
    if (g.n < 8 || g.n > 65536 || steps < 1) {
        fprintf(stderr, "usage: fft [N, from 8 to 65536 [STEPS]]\n");
        return 2;
    }
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fftw_mpi_init();
    const double energy = solve(&g, steps);
    const double exact = exp(-2 * DIFFUSION_PER_STEP * (1 + 4) * (double)steps);
    const int right = fabs(energy - exact) < 1e-8;
    if (rank == 0)
        printf("energy %.9f, exactly %.9f: %s\n", energy, exact, right ? "right" : "WRONG");
    MPI_Finalize();
    return !right;
}
