! The work of once_c.c through the Fortran module.
program once_fortran
  use slurmlink
  implicit none
  character(len=16) :: work
  character(len=:), allocatable :: word
  type(slk_client) :: client
  type(slk_spec) :: spec
  type(slk_graph) :: graph
  type(slk_plan) :: plan
  type(slk_results) :: results
  type(slk_job_id) :: id
  type(slk_job) :: job
  type(slk_job_list) :: jobs
  type(slk_table) :: table
  integer :: length, status

  call get_command_argument(1, work)
  call get_command_argument(2, length=length)
  allocate (character(len=length) :: word)
  call get_command_argument(2, word)
  status = 0
  if (work /= 'pack' .and. work /= 'run' .and. work /= 'plan') call check(slk_client_open(client))
  select case (work)
  case ('pack')
    call check(slk_pack([word], status))
  case ('run')
    call check(slk_run([word], status))
  case ('plan')
    call check(slk_plan_new([word], plan))
  case ('graph')
    call check(slk_graph_from_file(word, graph))
    call check(slk_submit_graph(client, graph, results))
  case ('finish')
    call check(slk_submit(client, wrap(word, 'wait'), id))
    call check(slk_wait(client, id, job))
  case ('key')
    spec = wrap('true', 'hold')
    call check(slk_spec_set(spec, 'key', word))
    call check(slk_submit(client, spec, id))
  case ('submit', 'estimate')
    call check(slk_spec_from_file(word, spec))
    if (work == 'submit') call check(slk_submit(client, spec, id))
    if (work == 'estimate') call check(slk_estimate(client, spec, table))
  case ('jobs')
    call check(slk_list_jobs(client, jobs))
    if (slk_job_list_count(jobs) == 0) error stop 1
  case ('nodes', 'queues', 'licenses', 'reservations')
    if (work == 'nodes') call check(slk_nodes(client, table))
    if (work == 'queues') call check(slk_queues(client, table))
    if (work == 'licenses') call check(slk_licenses(client, table))
    if (work == 'reservations') call check(slk_reservations(client, table))
    if (slk_table_count(table) == 0) error stop 1
  case ('many', 'fold')
    call submit_many()
  case default
    call act(listed_ids())
  end select
  call check(status)

contains

  type(slk_spec) function wrap(command, flag) result(made)
    character(len=*), intent(in) :: command, flag
    call check(slk_spec_new(made))
    call check(slk_spec_set(made, 'wrap', command))
    call check(slk_spec_set(made, flag))
  end function

  subroutine submit_many()
    type(slk_spec), allocatable :: specs(:)
    character(len=32) :: command
    integer :: wanted, i
    read (word, *) wanted
    allocate (specs(wanted))
    do i = 1, wanted
      write (command, '(a, i0)') './solve ', i
      specs(i) = wrap(command, 'hold')
    end do
    call check(slk_submit_many(client, specs, results, fold=work == 'fold'))
    call check_results(wanted)
  end subroutine

  function listed_ids() result(ids)
    type(slk_job_id), allocatable :: ids(:)
    integer, allocatable :: numbers(:)
    integer :: i
    allocate (numbers(1 + count([(word(i:i) == ',', i=1, length)])))
    read (word, *) numbers
    ids = [(slk_job_id_from_number(numbers(i)), i=1, size(numbers))]
  end function

  subroutine act(ids)
    type(slk_job_id), intent(in) :: ids(:)
    integer, parameter :: sigcont = 18
    select case (work)
    case ('cancel', 'hold', 'release', 'update')
      if (work == 'cancel') call check(slk_cancel_many(client, ids, results))
      if (work == 'hold') call check(slk_hold_many(client, ids, results))
      if (work == 'release') call check(slk_release_many(client, ids, results))
      if (work == 'update') call check(slk_update_many(client, ids, 'comment', 'new', results))
      call check_results(size(ids))
    case ('suspend')
      call check(slk_suspend(client, ids(1)))
    case ('resume')
      call check(slk_resume(client, ids(1)))
    case ('requeue')
      call check(slk_requeue(client, ids(1)))
    case ('signal')
      call check(slk_signal(client, ids(1), sigcont, .true.))
    case ('steps')
      call check(slk_steps(client, ids(1), table))
      if (slk_table_count(table) == 0) error stop 1
    case ('wait')
      call check(slk_wait_all(client, ids, jobs))
      call check(slk_job_list_count(jobs) - size(ids))
    case default
      call check(count_ends(ids) - size(ids))
    end select
  end subroutine

  integer function count_ends(ids) result(ended)
    type(slk_job_id), intent(in) :: ids(:)
    type(slk_watcher) :: watcher
    type(slk_event) :: event
    integer :: i
    call check(slk_watcher_new(client, SLK_NOBODY, watcher))
    do i = 1, size(ids)
      call check(slk_watcher_follow(watcher, ids(i)))
    end do
    ended = 0
    do while (slk_watcher_next(watcher, event) == SLK_OK)
      if (slk_event_get_kind(event) == SLK_EVENT_ENDED) ended = ended + 1
      call slk_event_free(event)
    end do
  end function

  subroutine check_results(wanted)
    integer, intent(in) :: wanted
    integer :: i
    do i = 1, wanted
      call check(slk_results_get(results, i, id))
    end do
  end subroutine

  subroutine check(failure)
    integer, intent(in) :: failure
    if (failure /= 0) error stop 1
  end subroutine
end program
