! Two allreduces that reach MPI through one binding. Rank 1 is late for the second.
program lines
  use mpi
  implicit none
  integer :: rank, error, i, total
  double precision :: began
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 1, 5
    call MPI_Allreduce(i, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! quick
    call MPI_Allreduce(i, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! quick again
    began = MPI_Wtime()
    do while (rank == 1 .and. MPI_Wtime() < began + 0.04)
    end do
    call add_up(i)
  end do
  call MPI_Finalize(error)
contains
  subroutine add_up(part)
    integer :: part, whole
    call MPI_Allreduce(part, whole, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! slow
    total = whole
  end subroutine
end program
