! The work of once_c.c through the Fortran module.
program once_fortran
  use slurmlink
  implicit none
  character(len=128) :: work, word
  type(slk_client) :: client
  type(slk_spec), allocatable :: specs(:)
  type(slk_graph) :: graph
  type(slk_results) :: results
  type(slk_job_id) :: id
  type(slk_job) :: job
  integer :: count, status, i

  call get_command_argument(1, work)
  call get_command_argument(2, word)
  status = 0
  if (work /= 'pack' .and. work /= 'run') call check(slk_client_open(client))
  select case (work)
  case ('pack')
    call check(slk_pack([word], status))
  case ('run')
    call check(slk_run([word], status))
  case ('graph')
    call check(slk_graph_from_file(word, graph))
    call check(slk_submit_graph(client, graph, results))
  case ('wait')
    call check(slk_submit(client, wrap('wait'), id))
    call check(slk_wait(client, id, job))
  case default
    read (word, *) count
    allocate (specs(count))
    do i = 1, count
      write (word, '(a, i0)') './solve ', i
      specs(i) = wrap('hold')
    end do
    call check(slk_submit_many(client, specs, results, fold=work == 'fold'))
    do i = 1, count
      call check(slk_results_get(results, i, id))
    end do
  end select
  call check(status)

contains

  type(slk_spec) function wrap(flag) result(spec)
    character(len=*), intent(in) :: flag
    call check(slk_spec_new(spec))
    call check(slk_spec_set(spec, 'wrap', word))
    call check(slk_spec_set(spec, flag))
  end function

  subroutine check(failure)
    integer, intent(in) :: failure
    if (failure /= 0) error stop 1
  end subroutine
end program
