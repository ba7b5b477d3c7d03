! Each kind of argument and result that the Fortran module converts.
module kept
  implicit none
  character(len=:), allocatable :: last_line
contains
  subroutine keep(level, line)
    integer, intent(in) :: level
    character(len=*), intent(in) :: line
    if (level == 2) last_line = line
  end subroutine
end module

program fortran_api
  use, intrinsic :: iso_fortran_env, only: int64
  use kept
  use slurmlink
  implicit none
  character, parameter :: nl = new_line('a')
  type(slk_client) :: client
  type(slk_spec) :: spec
  type(slk_job_id) :: id, again
  type(slk_job) :: job
  type(slk_job_list) :: jobs
  type(slk_results) :: results
  type(slk_table) :: nodes
  type(slk_watcher) :: watcher
  type(slk_event) :: event
  character(len=:), allocatable :: text
  integer(int64) :: number

  call is(slk_client_open(client, config='/none'), SLK_CONFIG)
  call ok(slk_client_open(client, deadline_ms=30000))
  call slk_set_log_callback(keep)
  call ok(slk_spec_from_script('#!/bin/sh'//nl//' #SBATCH -n9'//nl//'[ "$1|$V" = "a b|" ] && exit 3', spec))
  call slk_set_log_callback()
  call holds(index(last_line, 'line 2: ignored') > 0)
  call ok(slk_spec_set(spec, 'hold'))
  call ok(slk_spec_set(spec, 'job-name', 'año     '))
  call is(slk_spec_set(spec, 'mem', 'lots'), SLK_INVALID)
  call holds(index(slk_last_error(), '"lots"') > 0 .and. slk_last_error_key() == '')
  call ok(slk_spec_add_argument(spec, 'a b'))
  call ok(slk_spec_set_environment(spec, [character(len=12) :: 'V=', 'PATH=/bin']))
  call ok(slk_submit(client, spec, id))
  call slk_spec_free(spec)
  call slk_spec_free(spec)
  call is(slk_submit(client, spec, again), SLK_INVALID)

  call ok(slk_job_id_format(id, text))
  call ok(slk_job_id_parse(text, again))
  call holds(again%number == id%number .and. again%token == id%token .and. again%array_task == SLK_WHOLE)
  call ok(slk_list_jobs(client, jobs, states='PD'))
  text = slk_job_name(slk_job_list_get(jobs, 1))
  call holds(slk_job_list_count(jobs) == 1 .and. text == 'año' .and. len(text) == 4)
  call slk_job_list_free(jobs)
  call ok(slk_update_many(client, [slk_job_id_from_number(999), id], 'comment', 'new', results))
  call is(slk_results_get(results, 1, again), SLK_NO_SUCH_JOB)
  call ok(slk_results_get(results, 2, again))
  call slk_results_free(results)
  call is(slk_wait(client, id, job, timeout_ms=0), SLK_TIMED_OUT)

  call ok(slk_watcher_new(client, SLK_NOBODY, watcher))
  call ok(slk_watcher_follow(watcher, id))
  call ok(slk_watcher_next(watcher, event))
  call is(slk_event_get_kind(event), SLK_EVENT_SUBMITTED)
  call ok(slk_release(client, id))
  call ok(slk_watcher_wait_any(watcher, job))
  call is(slk_job_exit_code(job), 3)
  call holds(slk_job_is_final(job))
  call holds(slk_job_end_time(job) > 1700000000_int64)

  call ok(slk_nodes(client, nodes))
  call ok(slk_table_text(nodes, 4, 'name', text))
  call ok(slk_table_number(nodes, 1, 'memory_mib', number))
  call holds(text == 'n4' .and. number == 16000)
  call is(slk_table_text(nodes, 0, 'name', text), SLK_INVALID)
  print '(a)', 'done'

contains

  subroutine holds(condition)
    logical, intent(in) :: condition
    integer, save :: checks = 0
    checks = checks + 1
    if (condition) return
    print '(a, i0, 2a)', 'check ', checks, ' fails; the last error is: ', slk_last_error()
    error stop 1
  end subroutine

  subroutine is(found, wanted)
    integer, intent(in) :: found, wanted
    call holds(found == wanted)
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    call is(status, SLK_OK)
  end subroutine
end program
