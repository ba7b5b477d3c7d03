! The work of timed.h through the Fortran module, on one thread.
program through_fortran
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use slurmlink
  implicit none
  character, parameter :: nl = new_line('a')
  character(len=*), parameter :: script = '#!/bin/sh'//nl//'#SBATCH --hold'//nl//'#SBATCH --job-name=bench'//nl//'true'//nl
  character(len=16) :: work, word
  type(slk_client) :: client
  integer :: count, number, i
  integer(int64) :: began, ended, rate

  call get_command_argument(1, work)
  call get_command_argument(3, word)
  read (word, *) count
  call get_command_argument(4, word)
  if (work == 'query') read (word, *) number
  if (slk_client_open(client) /= SLK_OK) error stop 1
  call once()
  call system_clock(began, rate)
  do i = 1, count
    call once()
  end do
  call system_clock(ended)
  print '(f0.6)', real(ended - began, real64)/rate

contains

  subroutine once()
    type(slk_spec) :: spec
    type(slk_job_id) :: id
    type(slk_job) :: job
    type(slk_job_list) :: jobs
    integer :: at
    select case (work)
    case ('submit')
      if (slk_spec_from_script(script, spec) /= SLK_OK) error stop 1
      if (slk_submit(client, spec, id) /= SLK_OK) error stop 1
      call slk_spec_free(spec)
    case ('query')
      if (slk_query(client, slk_job_id_from_number(number), job) /= SLK_OK) error stop 1
      if (slk_job_state(job) /= SLK_PENDING) error stop 1
      call slk_job_free(job)
    case default
      if (slk_list_jobs(client, jobs) /= SLK_OK) error stop 1
      do at = 1, slk_job_list_count(jobs)
        if (slk_job_state(slk_job_list_get(jobs, at)) /= SLK_PENDING) error stop 1
      end do
      call slk_job_list_free(jobs)
    end select
  end subroutine
end program
