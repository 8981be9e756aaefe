! The same calls through each Fortran binding: -DBINDING=77 (mpif.h), 90 (mpi) or 2008 (mpi_f08).
#if BINDING == 2008
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module checks
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  integer :: rank, ranks, triangle, e

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, 'FAILED at rank', rank, what
    error stop 1
  end subroutine

  ! Joins decimal numbers, each a pair of its value and 10 to the power of its length.
#if BINDING == 2008
  subroutine join(left_address, right_address, n, datatype)
    use iso_c_binding
    type(c_ptr), value :: left_address, right_address
    integer :: n
    integer, pointer :: left(:, :), right(:, :)
#else
  subroutine join(left, right, n, datatype)
    integer :: n, left(2, n), right(2, n)
#endif
    HANDLE(MPI_Datatype) :: datatype
#if BINDING == 2008
    call c_f_pointer(left_address, left, [2, n])
    call c_f_pointer(right_address, right, [2, n])
#endif
    call check(datatype == MPI_2INTEGER, 'the handle that a user operation sees')
    right(1, :) = left(1, :) * right(2, :) + right(1, :)
    right(2, :) = left(2, :) * right(2, :)
  end subroutine

  subroutine moves
    integer :: i, one, blocks(ranks), counts(ranks), places(ranks)
    character(5) :: word
    word = merge('tutti', 'other', rank == 0)
    call MPI_Bcast(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, e)
    call check(word == 'tutti' .and. e == MPI_SUCCESS, 'bcast')

    blocks = -1
    call MPI_Gather(rank, 1, MPI_INTEGER, blocks, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
    call MPI_Scatter(blocks, 1, MPI_INTEGER, one, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
    call check(one == rank, 'gather and scatter')

    blocks = rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_INTEGER, blocks, 1, MPI_INTEGER, MPI_COMM_WORLD, e)
    call check(all(blocks == [(i, i = 0, ranks - 1)]), 'allgather in place')
    call MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INTEGER, blocks, 1, MPI_INTEGER, MPI_COMM_WORLD, e)
    call check(all(blocks == rank), 'alltoall in place')

    counts = 1
    places = [(ranks - i, i = 1, ranks)]
    call MPI_Allgatherv(rank, 1, MPI_INTEGER, blocks, counts, places, MPI_INTEGER, MPI_COMM_WORLD, e)
    call check(all(blocks == places), 'allgatherv')
    call MPI_Barrier(MPI_COMM_WORLD, e)
  end subroutine

  subroutine from_bottom
    integer, volatile :: numbers(3)
    integer(MPI_ADDRESS_KIND) :: address(1)
    HANDLE(MPI_Datatype) :: absolute
    numbers = [1, 2, 3] + rank
    call MPI_Get_address(numbers, address(1), e)
    call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute, e)
    call MPI_Type_commit(absolute, e)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, ranks - 1, MPI_COMM_WORLD, e)
    call check(all(numbers == [0, 1, 2] + ranks), 'bcast from MPI_BOTTOM')
    call MPI_Type_free(absolute, e)
  end subroutine

  subroutine reductions
    double precision :: total, best(2)
    real :: single, greatest
    complex(kind(1d0)) :: turn
    integer(8) :: wide
    logical :: truth(2)
    integer :: i, digits(2)
    HANDLE(MPI_Op) :: joining
    total = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, e)
    call check(total == triangle, 'sum in place')
    single = rank
    call MPI_Reduce(single, greatest, 1, MPI_REAL, MPI_MAX, 0, MPI_COMM_WORLD, e)
    if (rank == 0) call check(greatest == ranks - 1, 'maximum')
    turn = (0, 1)
    call MPI_Allreduce(MPI_IN_PLACE, turn, 1, MPI_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD, e)
    call check(turn == (0, 1)**ranks, 'complex product')
    wide = 2_8**40
    call MPI_Scan(MPI_IN_PLACE, wide, 1, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD, e)
    call check(wide == 2_8**40 * (rank + 1), 'scan')
    truth = [.true., rank > 0]
    call MPI_Allreduce(MPI_IN_PLACE, truth, 2, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, e)
    call check(truth(1) .and. .not. truth(2), 'logical and')
    best = [7, ranks - rank]
    call MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD, e)
    call check(all(best == [7, 1]), 'a tie in maxloc')

    digits = [rank + 1, 10]
    call MPI_Op_create(join, .false., joining, e)
    call MPI_Allreduce(MPI_IN_PLACE, digits, 1, MPI_2INTEGER, joining, MPI_COMM_WORLD, e)
    call check(digits(1) == sum([(i * 10**(ranks - i), i = 1, ranks)]), 'user operation')
    call MPI_Op_free(joining, e)
  end subroutine

  subroutine nonblocking
    integer, volatile :: total
    HANDLE(MPI_Request) :: request
    total = rank + 1
    call MPI_Iallreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request, e)
    call MPI_Wait(request, MPI_STATUS_IGNORE, e)
    call check(total == triangle .and. request == MPI_REQUEST_NULL, 'iallreduce')
  end subroutine

  ! Open MPI's bindings attach these calls' arrays to the request.
  subroutine nonblocking_with_arrays
    integer, volatile :: mine(ranks), got(ranks, 6), counts(ranks), places(ranks), bytes(ranks)
    integer :: i, round
    HANDLE(MPI_Datatype) :: types(ranks)
    HANDLE(MPI_Request) :: requests(6)
    mine = rank + 1
    counts = 1
    places = [(i, i = 0, ranks - 1)]
    bytes = places * storage_size(i) / 8
    types = MPI_INTEGER
    do round = 1, 20
      got = 0
      call MPI_Iallgatherv(mine, 1, MPI_INTEGER, got(1, 1), counts, places, MPI_INTEGER, MPI_COMM_WORLD, requests(1), e)
      call MPI_Ialltoallv(mine, counts, places, MPI_INTEGER, got(1, 2), counts, places, MPI_INTEGER, MPI_COMM_WORLD, requests(2), e)
      call MPI_Ialltoallw(mine, counts, bytes, types, got(1, 3), counts, bytes, types, MPI_COMM_WORLD, requests(3), e)
      call MPI_Igatherv(mine, 1, MPI_INTEGER, got(1, 4), counts, places, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(4), e)
      call MPI_Iscatterv(mine, counts, places, MPI_INTEGER, got(1, 5), 1, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(5), e)
      call MPI_Ireduce_scatter(mine, got(1, 6), counts, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(6), e)
      call MPI_Waitall(6, requests, MPI_STATUSES_IGNORE, e)
      call check(all([(got(:, i) == places + 1, i = 1, merge(4, 3, rank == 0))]), 'blocks of every rank')
      call check(got(1, 5) == 1 .and. got(1, 6) == triangle, 'one block')
    end do
  end subroutine
end module

program bindings
  use checks
  implicit none
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  triangle = ranks * (ranks + 1) / 2
  call moves
  call from_bottom
  call reductions
  call nonblocking
  call nonblocking_with_arrays
  call MPI_Finalize(e)
end program
