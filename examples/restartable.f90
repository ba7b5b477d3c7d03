! An MPI program that saves its place when its job's time is nearly up, requeues the job, and goes
! on from there. Run it with `slurmlink run` in a job that has --requeue.
program restartable
  use, intrinsic :: iso_fortran_env, only: int64
  use mpi
  use slurmlink
  implicit none
  integer, parameter :: steps = 6, seconds_to_save = 120
  type(slk_client) :: client
  integer :: rank, step, first, total, part, unit, error
  logical :: must_stop

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  first = 1
  total = 0
  if (rank == 0) then
    if (slk_client_open(client) /= SLK_OK) error stop 'cannot use Slurm'
    open (newunit=unit, file='checkpoint', status='old', iostat=error)
    if (error == 0) read (unit, *) first, total
    if (error == 0) close (unit)
    print '(a, i0)', 'going on from step ', first
  end if
  call MPI_Bcast(first, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, error)

  must_stop = .false.
  do step = first, steps
    call MPI_Reduce(step*(rank + 1), part, 1, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD, error)
    if (rank == 0) total = total + part
    ! Asking is a request to the controller, so one rank does it, and not at every step.
    if (rank == 0 .and. mod(step, 3) == 0 .and. step < steps) must_stop = time_is_short()
    call MPI_Bcast(must_stop, 1, MPI_LOGICAL, 0, MPI_COMM_WORLD, error)
    if (must_stop) exit
  end do
  call MPI_Finalize(error)

  if (rank == 0 .and. must_stop) call save_and_requeue()
  if (rank == 0 .and. .not. must_stop) print '(a, i0)', 'the total is ', total

contains

  logical function time_is_short()
    integer(int64) :: left
    time_is_short = .false.
    if (slk_time_left(client, left) == SLK_OK) time_is_short = left /= SLK_FOREVER .and. left < seconds_to_save
  end function

  subroutine save_and_requeue()
    use, intrinsic :: iso_fortran_env, only: output_unit
    character(len=32) :: number
    type(slk_job_id) :: id
    open (newunit=unit, file='checkpoint', status='replace')
    write (unit, *) step + 1, total
    close (unit)
    flush (output_unit)
    call get_environment_variable('SLURM_JOB_ID', number)
    if (slk_job_id_parse(number, id) /= SLK_OK) error stop 'this is not in a job'
    if (slk_requeue(client, id) /= SLK_OK) error stop 'cannot requeue the job'
  end subroutine
end program
