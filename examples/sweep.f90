! Runs one job for each value of a parameter, and says how each ended.
!
!     gfortran $(pkg-config --variable=fortran_source slurmlink) sweep.f90 -o sweep \
!         $(pkg-config --libs slurmlink)
program sweep
  use, intrinsic :: iso_fortran_env, only: error_unit
  use slurmlink
  implicit none
  integer, parameter :: cases = 5
  type(slk_client) :: client
  type(slk_spec) :: specs(cases)
  type(slk_results) :: results
  type(slk_job_id) :: ids(cases)
  type(slk_job_list) :: jobs
  type(slk_job) :: job
  character(len=16) :: angle
  integer :: i

  call check(slk_client_open(client))
  do i = 1, cases
    write (angle, '(i0)') 5*i
    call check(slk_spec_new(specs(i)))
    call check(slk_spec_set(specs(i), 'wrap', 'test "$ANGLE" -le 20'))
    call check(slk_spec_set_variable(specs(i), 'ANGLE', angle))
  end do
  call check(slk_submit_many(client, specs, results, fold=.true.))
  do i = 1, cases
    call check(slk_results_get(results, i, ids(i)))
    call slk_spec_free(specs(i))
  end do

  call check(slk_wait_all(client, ids, jobs))
  do i = 1, cases
    job = slk_job_list_get(jobs, i)
    print '(a, i0, 1x, a)', 'angle ', 5*i, slk_state_name(slk_job_state(job))
  end do
  call slk_job_list_free(jobs)
  call slk_results_free(results)
  call slk_client_free(client)

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status == SLK_OK) return
    write (error_unit, '(2a)') 'sweep: ', slk_last_error()
    error stop 2
  end subroutine
end program
