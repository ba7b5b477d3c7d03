! slurmlink: submit, control and watch Slurm jobs. SPDX-License-Identifier: GPL-2.0-or-later
!
! Generated from slurmlink.h; `./dev generate` writes it again. That header's rules hold, and the
! comments here are its own. These things differ:
! - Strings are Fortran's. Trailing blanks are dropped from those that you pass in.
! - An array has its own size, so there is no count. An `index` counts from 1.
! - What may be NULL, a timeout, a flag and each member of an options struct is an optional
!   argument, and comes after the output. A _free leaves its handle empty.
module slurmlink
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64
  implicit none
  private
  public :: slk_log_callback, slk_set_log_callback

  abstract interface
    subroutine slk_log_callback(level, line)
      integer, intent(in) :: level
      character(len=*), intent(in) :: line
    end subroutine
  end interface
  procedure(slk_log_callback), pointer :: log_callback => null()

  integer, parameter, public :: SLK_WHOLE = -1
  integer, parameter, public :: SLK_JOB_ID_TEXT_SIZE = 128
  integer, parameter, public :: SLK_AFTER_SUCCESS = 0
  integer, parameter, public :: SLK_AFTER_FAILURE = 1
  integer, parameter, public :: SLK_AFTER_END = 2
  integer, parameter, public :: SLK_AFTER_START = 3
  integer, parameter, public :: SLK_PLAN_MAP = 0
  integer, parameter, public :: SLK_PLAN_HOST_FILE = 1
  integer, parameter, public :: SLK_PLAN_RANK_FILE = 2
  integer, parameter, public :: SLK_FOREVER = -1
  integer, parameter, public :: SLK_NOBODY = -1
  integer, parameter, public :: SLK_EVERYBODY = -2
  integer, parameter, public :: SLK_OK = 0
  integer, parameter, public :: SLK_INVALID = 1
  integer, parameter, public :: SLK_UNSUPPORTED = 2
  integer, parameter, public :: SLK_LIBRARY = 3
  integer, parameter, public :: SLK_CONFIG = 4
  integer, parameter, public :: SLK_AUTHENTICATION = 5
  integer, parameter, public :: SLK_UNREACHABLE = 6
  integer, parameter, public :: SLK_BUSY = 7
  integer, parameter, public :: SLK_NO_REPLY = 8
  integer, parameter, public :: SLK_REJECTED = 9
  integer, parameter, public :: SLK_DENIED = 10
  integer, parameter, public :: SLK_NO_SUCH_JOB = 11
  integer, parameter, public :: SLK_TIMED_OUT = 12
  integer, parameter, public :: SLK_OUTCOME_UNKNOWN = 13
  integer, parameter, public :: SLK_LAUNCH = 14
  integer, parameter, public :: SLK_SYSTEM = 15
  integer, parameter, public :: SLK_INTERNAL = 16
  integer, parameter, public :: SLK_UNKNOWN = 0
  integer, parameter, public :: SLK_PENDING = 1
  integer, parameter, public :: SLK_CONFIGURING = 2
  integer, parameter, public :: SLK_RUNNING = 3
  integer, parameter, public :: SLK_SUSPENDED = 4
  integer, parameter, public :: SLK_COMPLETING = 5
  integer, parameter, public :: SLK_COMPLETED = 6
  integer, parameter, public :: SLK_FAILED = 7
  integer, parameter, public :: SLK_CANCELLED = 8
  integer, parameter, public :: SLK_TIMEOUT = 9
  integer, parameter, public :: SLK_OUT_OF_MEMORY = 10
  integer, parameter, public :: SLK_NODE_FAIL = 11
  integer, parameter, public :: SLK_PREEMPTED = 12
  integer, parameter, public :: SLK_BOOT_FAIL = 13
  integer, parameter, public :: SLK_DEADLINE = 14
  integer, parameter, public :: SLK_LOG_ERROR = 1
  integer, parameter, public :: SLK_LOG_WARNING = 2
  integer, parameter, public :: SLK_LOG_INFO = 3
  integer, parameter, public :: SLK_LOG_DEBUG = 4
  integer, parameter, public :: SLK_EVENT_GAP = 0
  integer, parameter, public :: SLK_EVENT_SUBMITTED = 1
  integer, parameter, public :: SLK_EVENT_STARTED = 2
  integer, parameter, public :: SLK_EVENT_SUSPENDED = 3
  integer, parameter, public :: SLK_EVENT_RESUMED = 4
  integer, parameter, public :: SLK_EVENT_REQUEUED = 5
  integer, parameter, public :: SLK_EVENT_STUCK = 6
  integer, parameter, public :: SLK_EVENT_ENDED = 7

  !> A way to the Slurm controller. It holds no connection.
  type, public :: slk_client
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> One event.
  type, public :: slk_event
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> Named steps, each a job, and which must wait for which.
  type, public :: slk_graph
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> One job, array task or heterogeneous component, as Slurm reported it at one moment.
  type, public :: slk_job
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> A list of jobs.
  type, public :: slk_job_list
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> The node and CPUs of each rank of a launch in the allocation that the process is inside.
  type, public :: slk_plan
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> How a call went for each of many jobs.
  type, public :: slk_results
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> A batch job to submit: a script or a command, and sbatch's options for it. It can be submitted
  !> any number of times.
  type, public :: slk_spec
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> Rows with named columns, as they were at one moment. Later versions may add columns.
  type, public :: slk_table
    type(c_ptr), private :: handle = c_null_ptr
  end type

  !> Follows any number of jobs, in a number of requests that does not grow with them. It asks the
  !> controller only inside its calls. Jobs that the process submits while one exists wake it when
  !> they end. One thread at a time may use it.
  type, public :: slk_watcher
    type(c_ptr), private :: handle = c_null_ptr
  end type

  type, bind(c) :: slk_client_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: config = c_null_ptr
    type(c_ptr) :: library = c_null_ptr
    integer(c_int64_t) :: deadline_ms = 0
  end type

  type, bind(c), public :: slk_job_id
    integer(c_int32_t) :: number = 0
    integer(c_int32_t) :: array_task = SLK_WHOLE
    integer(c_int32_t) :: het_offset = SLK_WHOLE
    integer(c_int32_t) :: flags = 0
    integer(c_int64_t) :: token = 0
    character(kind=c_char) :: cluster(64) = c_null_char
    integer(c_int64_t) :: reserved(5) = 0
  end type

  type, bind(c) :: slk_job_filter
    integer(c_size_t) :: size = 0
    type(c_ptr) :: users = c_null_ptr
    type(c_ptr) :: states = c_null_ptr
    type(c_ptr) :: partitions = c_null_ptr
    type(c_ptr) :: name = c_null_ptr
  end type

  type, bind(c) :: slk_reservation_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: name = c_null_ptr
    integer(c_int64_t) :: start_time = 0
    integer(c_int64_t) :: end_time = 0
    type(c_ptr) :: nodes = c_null_ptr
    integer(c_int64_t) :: node_count = 0
    type(c_ptr) :: partition = c_null_ptr
    type(c_ptr) :: users = c_null_ptr
    type(c_ptr) :: accounts = c_null_ptr
  end type

  type, bind(c) :: slk_bulk_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: key = c_null_ptr
    integer(c_int64_t) :: fold = 0
  end type
  public :: slk_client_open
  public :: slk_client_for_cluster
  public :: slk_version
  public :: slk_client_free
  public :: slk_submit
  public :: slk_query
  public :: slk_query_many
  public :: slk_list_jobs
  public :: slk_cancel
  public :: slk_wait
  public :: slk_wait_started
  public :: slk_wait_all
  public :: slk_nodes
  public :: slk_queues
  public :: slk_queue_loads
  public :: slk_matching_queues
  public :: slk_steps
  public :: slk_licenses
  public :: slk_reservations
  public :: slk_create_reservation
  public :: slk_delete_reservation
  public :: slk_estimate
  public :: slk_hold
  public :: slk_release
  public :: slk_requeue
  public :: slk_signal
  public :: slk_suspend
  public :: slk_resume
  public :: slk_update
  public :: slk_cancel_many
  public :: slk_hold_many
  public :: slk_release_many
  public :: slk_update_many
  public :: slk_allocation
  public :: slk_time_left
  public :: slk_run
  public :: slk_pack
  public :: slk_state_name
  public :: slk_job_get_id
  public :: slk_job_state
  public :: slk_job_is_final
  public :: slk_job_is_stuck
  public :: slk_job_exit_code
  public :: slk_job_signal
  public :: slk_job_user_id
  public :: slk_job_node_count
  public :: slk_job_restarts
  public :: slk_job_time_limit
  public :: slk_job_submit_time
  public :: slk_job_start_time
  public :: slk_job_end_time
  public :: slk_job_expected_start
  public :: slk_job_priority
  public :: slk_job_dependency
  public :: slk_job_name
  public :: slk_job_comment
  public :: slk_job_reason
  public :: slk_job_partition
  public :: slk_job_nodes
  public :: slk_job_directory
  public :: slk_job_free
  public :: slk_job_list_count
  public :: slk_job_list_get
  public :: slk_job_list_free
  public :: slk_job_id_from_number
  public :: slk_job_id_parse
  public :: slk_job_id_format
  public :: slk_submit_many
  public :: slk_results_count
  public :: slk_results_get
  public :: slk_results_free
  public :: slk_graph_new
  public :: slk_graph_from_file
  public :: slk_graph_add
  public :: slk_graph_depend
  public :: slk_graph_count
  public :: slk_graph_name
  public :: slk_graph_to_dot
  public :: slk_graph_free
  public :: slk_submit_graph
  public :: slk_plan_new
  public :: slk_plan_rank_count
  public :: slk_plan_node
  public :: slk_plan_cpu
  public :: slk_plan_text
  public :: slk_plan_free
  public :: slk_spec_new
  public :: slk_spec_from_script
  public :: slk_spec_from_file
  public :: slk_spec_from_args
  public :: slk_spec_from_program
  public :: slk_spec_copy
  public :: slk_spec_set
  public :: slk_spec_add_argument
  public :: slk_spec_set_variable
  public :: slk_spec_add_component
  public :: slk_spec_set_environment
  public :: slk_spec_set_submit_directory
  public :: slk_spec_free
  public :: slk_last_error
  public :: slk_last_error_is_retryable
  public :: slk_last_error_key
  public :: slk_table_count
  public :: slk_table_text
  public :: slk_table_number
  public :: slk_table_free
  public :: slk_watcher_new
  public :: slk_watcher_resume
  public :: slk_watcher_follow
  public :: slk_watcher_next
  public :: slk_watcher_wait_any
  public :: slk_watcher_wait_all
  public :: slk_watcher_is_done
  public :: slk_watcher_is_settled
  public :: slk_watcher_descriptor
  public :: slk_watcher_cursor
  public :: slk_watcher_free
  public :: slk_event_get_kind
  public :: slk_event_time
  public :: slk_event_job
  public :: slk_event_free

contains

  !> Opens a client; `options` may be NULL. Nothing is sent yet. A process has one libslurm and one
  !> configuration, so naming another than the first client's is SLK_CONFIG.
  function slk_client_open(out, config, library, deadline_ms) result(answer)
    type(slk_client_options) :: options_c
    character(len=*), intent(in), optional :: config
    character(kind=c_char), allocatable, target :: config_c(:)
    character(len=*), intent(in), optional :: library
    character(kind=c_char), allocatable, target :: library_c(:)
    integer, intent(in), optional :: deadline_ms
    integer(c_int64_t) :: deadline_ms_c
    type(slk_client), intent(out) :: out
    integer :: answer
    interface
      function c_slk_client_open(options, out) &
          bind(c, name='slk_client_open')
        import
        type(slk_client_options), intent(in) :: options
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_client_open
      end function
    end interface
    options_c%size = c_sizeof(options_c)
    options_c%config = to_c(config_c, config)
    options_c%library = to_c(library_c, library)
    deadline_ms_c = 0
    if (present(deadline_ms)) deadline_ms_c = deadline_ms
    options_c%deadline_ms = deadline_ms_c
    answer = int(c_slk_client_open(options_c, out%handle))
  end function

  !> Opens a client for another cluster that shares this one's accounting.
  function slk_client_for_cluster(client, name, out) result(answer)
    type(slk_client), intent(in) :: client
    character(len=*), intent(in) :: name
    character(kind=c_char), allocatable, target :: name_c(:)
    type(slk_client), intent(out) :: out
    integer :: answer
    interface
      function c_slk_client_for_cluster(client, name, out) &
          bind(c, name='slk_client_for_cluster')
        import
        type(c_ptr), value :: client
        type(c_ptr), value :: name
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_client_for_cluster
      end function
    end interface
    answer = int(c_slk_client_for_cluster(client%handle, to_c(name_c, name), out%handle))
  end function

  !> The version of the library in use, such as "0.1.0". Never freed.
  function slk_version() result(answer)
    character(len=:), allocatable :: answer
    interface
      function c_slk_version() &
          bind(c, name='slk_version')
        import
        type(c_ptr) :: c_slk_version
      end function
    end interface
    call from_c(c_slk_version(), answer)
  end function

  !> Releases a client, which no other thread may be using. Its jobs go on.
  subroutine slk_client_free(client)
    type(slk_client), intent(inout) :: client
    interface
      subroutine c_slk_client_free(client) &
          bind(c, name='slk_client_free')
        import
        type(c_ptr), value :: client
      end subroutine
    end interface
    call c_slk_client_free(client%handle)
    client%handle = c_null_ptr
  end subroutine

  !> Submits a batch job, with the process's present environment and working directory. It never
  !> makes two: see SLK_OUTCOME_UNKNOWN and slk_last_error_key.
  function slk_submit(client, spec, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_spec), intent(in) :: spec
    type(slk_job_id), intent(out) :: out
    integer :: answer
    interface
      function c_slk_submit(client, spec, out) &
          bind(c, name='slk_submit')
        import
        type(c_ptr), value :: client
        type(c_ptr), value :: spec
        type(slk_job_id), intent(inout) :: out
        integer(c_int) :: c_slk_submit
      end function
    end interface
    answer = int(c_slk_submit(client%handle, spec%handle, out))
  end function

  !> Gets one job; for a whole array or heterogeneous job, a summary that has completed only if
  !> every part has. A job that Slurm does not know is not an error: its state is SLK_UNKNOWN.
  function slk_query(client, id, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    type(slk_job), intent(out) :: out
    integer :: answer
    interface
      function c_slk_query(client, id, out) &
          bind(c, name='slk_query')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_query
      end function
    end interface
    answer = int(c_slk_query(client%handle, id, out%handle))
  end function

  !> Gets every job, array task and component that `ids` name, in their order, in a number of
  !> requests that does not grow with `count`.
  function slk_query_many(client, ids, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: ids(:)
    type(slk_job_list), intent(out) :: out
    integer :: answer
    interface
      function c_slk_query_many(client, ids, count, out) &
          bind(c, name='slk_query_many')
        import
        type(c_ptr), value :: client
        type(slk_job_id), intent(in), dimension(*) :: ids
        integer(c_size_t), value :: count
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_query_many
      end function
    end interface
    answer = int(c_slk_query_many(client%handle, ids, size(ids, kind=c_size_t), out%handle))
  end function

  !> Gets the jobs that the controller knows, in order of id. `filter` may be NULL, for all.
  function slk_list_jobs(client, out, users, states, partitions, name) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_filter) :: options_c
    character(len=*), intent(in), optional :: users
    character(kind=c_char), allocatable, target :: users_c(:)
    character(len=*), intent(in), optional :: states
    character(kind=c_char), allocatable, target :: states_c(:)
    character(len=*), intent(in), optional :: partitions
    character(kind=c_char), allocatable, target :: partitions_c(:)
    character(len=*), intent(in), optional :: name
    character(kind=c_char), allocatable, target :: name_c(:)
    type(slk_job_list), intent(out) :: out
    integer :: answer
    interface
      function c_slk_list_jobs(client, filter, out) &
          bind(c, name='slk_list_jobs')
        import
        type(c_ptr), value :: client
        type(slk_job_filter), intent(in) :: filter
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_list_jobs
      end function
    end interface
    options_c%size = c_sizeof(options_c)
    options_c%users = to_c(users_c, users)
    options_c%states = to_c(states_c, states)
    options_c%partitions = to_c(partitions_c, partitions)
    options_c%name = to_c(name_c, name)
    answer = int(c_slk_list_jobs(client%handle, options_c, out%handle))
  end function

  !> Cancels a job, a whole array or one task. A job that has already ended is left as it is.
  function slk_cancel(client, id) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    integer :: answer
    interface
      function c_slk_cancel(client, id) &
          bind(c, name='slk_cancel')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int) :: c_slk_cancel
      end function
    end interface
    answer = int(c_slk_cancel(client%handle, id))
  end function

  !> Waits until the job has ended or is stuck, and gets it as slk_query would; or returns
  !> SLK_TIMED_OUT. SLK_OK means that the wait is over, not that the job succeeded: look at its state.
  !> To learn of the end at once, set the spec's "wait" flag before submitting.
  function slk_wait(client, id, out, timeout_ms) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    integer, intent(in), optional :: timeout_ms
    integer(c_int64_t) :: timeout_ms_c
    type(slk_job), intent(out) :: out
    integer :: answer
    interface
      function c_slk_wait(client, id, timeout_ms, out) &
          bind(c, name='slk_wait')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int64_t), value :: timeout_ms
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_wait
      end function
    end interface
    timeout_ms_c = SLK_FOREVER
    if (present(timeout_ms)) timeout_ms_c = timeout_ms
    answer = int(c_slk_wait(client%handle, id, timeout_ms_c, out%handle))
  end function

  !> Like slk_wait, but returns as soon as the job has started.
  function slk_wait_started(client, id, out, timeout_ms) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    integer, intent(in), optional :: timeout_ms
    integer(c_int64_t) :: timeout_ms_c
    type(slk_job), intent(out) :: out
    integer :: answer
    interface
      function c_slk_wait_started(client, id, timeout_ms, out) &
          bind(c, name='slk_wait_started')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int64_t), value :: timeout_ms
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_wait_started
      end function
    end interface
    timeout_ms_c = SLK_FOREVER
    if (present(timeout_ms)) timeout_ms_c = timeout_ms
    answer = int(c_slk_wait_started(client%handle, id, timeout_ms_c, out%handle))
  end function

  !> Waits until all of `ids` have ended, and gets them as slk_query_many would.
  function slk_wait_all(client, ids, out, timeout_ms) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: ids(:)
    integer, intent(in), optional :: timeout_ms
    integer(c_int64_t) :: timeout_ms_c
    type(slk_job_list), intent(out) :: out
    integer :: answer
    interface
      function c_slk_wait_all(client, ids, count, timeout_ms, out) &
          bind(c, name='slk_wait_all')
        import
        type(c_ptr), value :: client
        type(slk_job_id), intent(in), dimension(*) :: ids
        integer(c_size_t), value :: count
        integer(c_int64_t), value :: timeout_ms
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_wait_all
      end function
    end interface
    timeout_ms_c = SLK_FOREVER
    if (present(timeout_ms)) timeout_ms_c = timeout_ms
    answer = int(c_slk_wait_all(client%handle, &
        ids, &
        size(ids, kind=c_size_t), &
        timeout_ms_c, &
        out%handle))
  end function

  !> Gets every node. Columns: name, state, reason, cpus, cpus_in_use, sockets, cores_per_socket,
  !> threads_per_core, memory_mib, features, gres, partitions.
  function slk_nodes(client, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_nodes(client, out) &
          bind(c, name='slk_nodes')
        import
        type(c_ptr), value :: client
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_nodes
      end function
    end interface
    answer = int(c_slk_nodes(client%handle, out%handle))
  end function

  !> Gets every partition. Columns: name, is_default, state, nodes, node_count, cpus,
  !> max_time_minutes, default_time_minutes, min_nodes, max_nodes, max_cpus_per_node,
  !> max_memory_per_node_mib, max_memory_per_cpu_mib, features, mpi, allowed_users, allowed_groups,
  !> allowed_accounts.
  function slk_queues(client, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_queues(client, out) &
          bind(c, name='slk_queues')
        import
        type(c_ptr), value :: client
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_queues
      end function
    end interface
    answer = int(c_slk_queues(client%handle, out%handle))
  end function

  !> The same, with the columns running_jobs, pending_jobs and free_cores too. It lists every job to
  !> count them.
  function slk_queue_loads(client, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_queue_loads(client, out) &
          bind(c, name='slk_queue_loads')
        import
        type(c_ptr), value :: client
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_queue_loads
      end function
    end interface
    answer = int(c_slk_queue_loads(client%handle, out%handle))
  end function

  !> Gets the queues that would take the job, as slk_queues does, with the default one first.
  function slk_matching_queues(client, spec, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_spec), intent(in) :: spec
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_matching_queues(client, spec, out) &
          bind(c, name='slk_matching_queues')
        import
        type(c_ptr), value :: client
        type(c_ptr), value :: spec
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_matching_queues
      end function
    end interface
    answer = int(c_slk_matching_queues(client%handle, spec%handle, out%handle))
  end function

  !> Gets a job's running steps. Columns: job, step, name, nodes, tasks, start_time.
  function slk_steps(client, id, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_steps(client, id, out) &
          bind(c, name='slk_steps')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_steps
      end function
    end interface
    answer = int(c_slk_steps(client%handle, id, out%handle))
  end function

  !> Gets every pool of licences. Columns: name, total, in_use, free.
  function slk_licenses(client, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_licenses(client, out) &
          bind(c, name='slk_licenses')
        import
        type(c_ptr), value :: client
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_licenses
      end function
    end interface
    answer = int(c_slk_licenses(client%handle, out%handle))
  end function

  !> Gets every reservation. Columns: name, start_time, end_time, nodes, node_count, partition, users,
  !> accounts.
  function slk_reservations(client, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_reservations(client, out) &
          bind(c, name='slk_reservations')
        import
        type(c_ptr), value :: client
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_reservations
      end function
    end interface
    answer = int(c_slk_reservations(client%handle, out%handle))
  end function

  !> Makes a reservation, and gets one row with the column name. For any but an operator it is
  !> SLK_DENIED.
  function slk_create_reservation(client, &
        out, &
        name, &
        start_time, &
        end_time, &
        nodes, &
        node_count, &
        partition, &
        users, &
        accounts) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_reservation_options) :: options_c
    character(len=*), intent(in), optional :: name
    character(kind=c_char), allocatable, target :: name_c(:)
    integer(int64), intent(in), optional :: start_time
    integer(c_int64_t) :: start_time_c
    integer(int64), intent(in), optional :: end_time
    integer(c_int64_t) :: end_time_c
    character(len=*), intent(in), optional :: nodes
    character(kind=c_char), allocatable, target :: nodes_c(:)
    integer, intent(in), optional :: node_count
    integer(c_int64_t) :: node_count_c
    character(len=*), intent(in), optional :: partition
    character(kind=c_char), allocatable, target :: partition_c(:)
    character(len=*), intent(in), optional :: users
    character(kind=c_char), allocatable, target :: users_c(:)
    character(len=*), intent(in), optional :: accounts
    character(kind=c_char), allocatable, target :: accounts_c(:)
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_create_reservation(client, options, out) &
          bind(c, name='slk_create_reservation')
        import
        type(c_ptr), value :: client
        type(slk_reservation_options), intent(in) :: options
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_create_reservation
      end function
    end interface
    options_c%size = c_sizeof(options_c)
    options_c%name = to_c(name_c, name)
    start_time_c = 0
    if (present(start_time)) start_time_c = start_time
    options_c%start_time = start_time_c
    end_time_c = 0
    if (present(end_time)) end_time_c = end_time
    options_c%end_time = end_time_c
    options_c%nodes = to_c(nodes_c, nodes)
    node_count_c = 0
    if (present(node_count)) node_count_c = node_count
    options_c%node_count = node_count_c
    options_c%partition = to_c(partition_c, partition)
    options_c%users = to_c(users_c, users)
    options_c%accounts = to_c(accounts_c, accounts)
    answer = int(c_slk_create_reservation(client%handle, options_c, out%handle))
  end function

  !> Deletes a reservation. For any but an operator it is SLK_DENIED.
  function slk_delete_reservation(client, name) result(answer)
    type(slk_client), intent(in) :: client
    character(len=*), intent(in) :: name
    character(kind=c_char), allocatable, target :: name_c(:)
    integer :: answer
    interface
      function c_slk_delete_reservation(client, name) &
          bind(c, name='slk_delete_reservation')
        import
        type(c_ptr), value :: client
        type(c_ptr), value :: name
        integer(c_int) :: c_slk_delete_reservation
      end function
    end interface
    answer = int(c_slk_delete_reservation(client%handle, to_c(name_c, name)))
  end function

  !> Checks a job as the controller would, submits nothing, and gets one row that says how it would
  !> start. Columns: start_time, nodes, partition, cpus.
  function slk_estimate(client, spec, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_spec), intent(in) :: spec
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_estimate(client, spec, out) &
          bind(c, name='slk_estimate')
        import
        type(c_ptr), value :: client
        type(c_ptr), value :: spec
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_estimate
      end function
    end interface
    answer = int(c_slk_estimate(client%handle, spec%handle, out%handle))
  end function

  !> Keeps a pending job, a whole array or one task from starting.
  function slk_hold(client, id) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    integer :: answer
    interface
      function c_slk_hold(client, id) &
          bind(c, name='slk_hold')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int) :: c_slk_hold
      end function
    end interface
    answer = int(c_slk_hold(client%handle, id))
  end function

  !> Undoes a hold.
  function slk_release(client, id) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    integer :: answer
    interface
      function c_slk_release(client, id) &
          bind(c, name='slk_release')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int) :: c_slk_release
      end function
    end interface
    answer = int(c_slk_release(client%handle, id))
  end function

  !> Puts a job back in the queue; held, if `hold` is not 0.
  function slk_requeue(client, id, hold) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    logical, intent(in), optional :: hold
    integer(c_int32_t) :: hold_c
    integer :: answer
    interface
      function c_slk_requeue(client, id, hold) &
          bind(c, name='slk_requeue')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int32_t), value :: hold
        integer(c_int) :: c_slk_requeue
      end function
    end interface
    hold_c = 0
    if (present(hold)) hold_c = merge(1, 0, hold)
    answer = int(c_slk_requeue(client%handle, id, hold_c))
  end function

  !> Sends a signal to a job's tasks; or to its script alone, if `to_script` is not 0.
  function slk_signal(client, id, signal, to_script) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    integer, intent(in) :: signal
    integer(c_int32_t) :: signal_c
    logical, intent(in), optional :: to_script
    integer(c_int32_t) :: to_script_c
    integer :: answer
    interface
      function c_slk_signal(client, id, signal, to_script) &
          bind(c, name='slk_signal')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int32_t), value :: signal
        integer(c_int32_t), value :: to_script
        integer(c_int) :: c_slk_signal
      end function
    end interface
    signal_c = signal
    to_script_c = 0
    if (present(to_script)) to_script_c = merge(1, 0, to_script)
    answer = int(c_slk_signal(client%handle, id, signal_c, to_script_c))
  end function

  !> Stops a running job's processes. For any but an operator it is SLK_DENIED.
  function slk_suspend(client, id) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    integer :: answer
    interface
      function c_slk_suspend(client, id) &
          bind(c, name='slk_suspend')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int) :: c_slk_suspend
      end function
    end interface
    answer = int(c_slk_suspend(client%handle, id))
  end function

  !> Undoes a suspension.
  function slk_resume(client, id) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    integer :: answer
    interface
      function c_slk_resume(client, id) &
          bind(c, name='slk_resume')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        integer(c_int) :: c_slk_resume
      end function
    end interface
    answer = int(c_slk_resume(client%handle, id))
  end function

  !> Changes a job's "time", "priority", "nice", "partition", "job-name", "comment", "dependency" or
  !> "mail-user", to a value as sbatch takes it.
  function slk_update(client, id, option, value) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: id
    character(len=*), intent(in) :: option
    character(kind=c_char), allocatable, target :: option_c(:)
    character(len=*), intent(in) :: value
    character(kind=c_char), allocatable, target :: value_c(:)
    integer :: answer
    interface
      function c_slk_update(client, id, option, value) &
          bind(c, name='slk_update')
        import
        type(c_ptr), value :: client
        type(slk_job_id), value :: id
        type(c_ptr), value :: option
        type(c_ptr), value :: value
        integer(c_int) :: c_slk_update
      end function
    end interface
    answer = int(c_slk_update(client%handle, &
        id, &
        to_c(option_c, option), &
        to_c(value_c, value)))
  end function

  !> Cancels each of `ids`. SLK_OK means that there is a result for each. If the controller fails,
  !> so does the call, and some may have been cancelled.
  function slk_cancel_many(client, ids, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: ids(:)
    type(slk_results), intent(out) :: out
    integer :: answer
    interface
      function c_slk_cancel_many(client, ids, count, out) &
          bind(c, name='slk_cancel_many')
        import
        type(c_ptr), value :: client
        type(slk_job_id), intent(in), dimension(*) :: ids
        integer(c_size_t), value :: count
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_cancel_many
      end function
    end interface
    answer = int(c_slk_cancel_many(client%handle, ids, size(ids, kind=c_size_t), out%handle))
  end function

  !> Holds each of `ids`, with results as slk_cancel_many gives them.
  function slk_hold_many(client, ids, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: ids(:)
    type(slk_results), intent(out) :: out
    integer :: answer
    interface
      function c_slk_hold_many(client, ids, count, out) &
          bind(c, name='slk_hold_many')
        import
        type(c_ptr), value :: client
        type(slk_job_id), intent(in), dimension(*) :: ids
        integer(c_size_t), value :: count
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_hold_many
      end function
    end interface
    answer = int(c_slk_hold_many(client%handle, ids, size(ids, kind=c_size_t), out%handle))
  end function

  !> Releases each of `ids`, with results as slk_cancel_many gives them.
  function slk_release_many(client, ids, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: ids(:)
    type(slk_results), intent(out) :: out
    integer :: answer
    interface
      function c_slk_release_many(client, ids, count, out) &
          bind(c, name='slk_release_many')
        import
        type(c_ptr), value :: client
        type(slk_job_id), intent(in), dimension(*) :: ids
        integer(c_size_t), value :: count
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_release_many
      end function
    end interface
    answer = int(c_slk_release_many(client%handle, ids, size(ids, kind=c_size_t), out%handle))
  end function

  !> Changes each of `ids` as slk_update does, with results as slk_cancel_many gives them.
  function slk_update_many(client, ids, option, value, out) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_job_id), intent(in) :: ids(:)
    character(len=*), intent(in) :: option
    character(kind=c_char), allocatable, target :: option_c(:)
    character(len=*), intent(in) :: value
    character(kind=c_char), allocatable, target :: value_c(:)
    type(slk_results), intent(out) :: out
    integer :: answer
    interface
      function c_slk_update_many(client, ids, count, option, value, out) &
          bind(c, name='slk_update_many')
        import
        type(c_ptr), value :: client
        type(slk_job_id), intent(in), dimension(*) :: ids
        integer(c_size_t), value :: count
        type(c_ptr), value :: option
        type(c_ptr), value :: value
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_update_many
      end function
    end interface
    answer = int(c_slk_update_many(client%handle, &
        ids, &
        size(ids, kind=c_size_t), &
        to_c(option_c, option), &
        to_c(value_c, value), &
        out%handle))
  end function

  !> Gets the nodes of the job that this process is inside, in Slurm's order, with no request.
  !> Columns: name, tasks, cpus. Outside a job it is SLK_INVALID.
  function slk_allocation(out) result(answer)
    type(slk_table), intent(out) :: out
    integer :: answer
    interface
      function c_slk_allocation(out) &
          bind(c, name='slk_allocation')
        import
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_allocation
      end function
    end interface
    answer = int(c_slk_allocation(out%handle))
  end function

  !> Gets the seconds until the job that this process is inside reaches its time limit, or
  !> SLK_FOREVER. Each call is one request, so call it from one rank. Outside a job it is SLK_INVALID.
  function slk_time_left(client, out) result(answer)
    type(slk_client), intent(in) :: client
    integer(c_int64_t), intent(out) :: out
    integer :: answer
    interface
      function c_slk_time_left(client, out) &
          bind(c, name='slk_time_left')
        import
        type(c_ptr), value :: client
        integer(c_int64_t), intent(inout) :: out
        integer(c_int) :: c_slk_time_left
      end function
    end interface
    answer = int(c_slk_time_left(client%handle, out))
  end function

  !> Does what `slurmlink run` does with these `count` words, on this process's standard streams, and
  !> gets its exit status. A rank's failure is not the call's: its cause goes to the log callback.
  !> slurmlink-agent must be on PATH.
  function slk_run(arguments, out) result(answer)
    character(len=*), intent(in) :: arguments(:)
    type(c_ptr), allocatable :: arguments_c(:)
    character(kind=c_char), allocatable, target :: arguments_bytes(:, :)
    integer(c_int32_t), intent(out) :: out
    integer :: answer
    interface
      function c_slk_run(arguments, count, out) &
          bind(c, name='slk_run')
        import
        type(c_ptr), intent(in), dimension(*) :: arguments
        integer(c_size_t), value :: count
        integer(c_int32_t), intent(inout) :: out
        integer(c_int) :: c_slk_run
      end function
    end interface
    call all_to_c(arguments, arguments_bytes, arguments_c)
    answer = int(c_slk_run(arguments_c, size(arguments, kind=c_size_t), out))
  end function

  !> The same for `slurmlink pack`.
  function slk_pack(arguments, out) result(answer)
    character(len=*), intent(in) :: arguments(:)
    type(c_ptr), allocatable :: arguments_c(:)
    character(kind=c_char), allocatable, target :: arguments_bytes(:, :)
    integer(c_int32_t), intent(out) :: out
    integer :: answer
    interface
      function c_slk_pack(arguments, count, out) &
          bind(c, name='slk_pack')
        import
        type(c_ptr), intent(in), dimension(*) :: arguments
        integer(c_size_t), value :: count
        integer(c_int32_t), intent(inout) :: out
        integer(c_int) :: c_slk_pack
      end function
    end interface
    call all_to_c(arguments, arguments_bytes, arguments_c)
    answer = int(c_slk_pack(arguments_c, size(arguments, kind=c_size_t), out))
  end function

  !> Slurm's name for an slk_state, such as "RUNNING"; "UNKNOWN" for any other number. Never freed.
  function slk_state_name(state) result(answer)
    integer, intent(in) :: state
    integer(c_int32_t) :: state_c
    character(len=:), allocatable :: answer
    interface
      function c_slk_state_name(state) &
          bind(c, name='slk_state_name')
        import
        integer(c_int32_t), value :: state
        type(c_ptr) :: c_slk_state_name
      end function
    end interface
    state_c = state
    call from_c(c_slk_state_name(state_c), answer)
  end function

  !> The job's id.
  function slk_job_get_id(job) result(answer)
    type(slk_job), intent(in) :: job
    type(slk_job_id) :: answer
    interface
      function c_slk_job_get_id(job) &
          bind(c, name='slk_job_get_id')
        import
        type(c_ptr), value :: job
        type(slk_job_id) :: c_slk_job_get_id
      end function
    end interface
    answer = c_slk_job_get_id(job%handle)
  end function

  !> Its state.
  function slk_job_state(job) result(answer)
    type(slk_job), intent(in) :: job
    integer :: answer
    interface
      function c_slk_job_state(job) &
          bind(c, name='slk_job_state')
        import
        type(c_ptr), value :: job
        integer(c_int) :: c_slk_job_state
      end function
    end interface
    answer = int(c_slk_job_state(job%handle))
  end function

  !> Whether there is nothing more to wait for. That includes SLK_UNKNOWN.
  function slk_job_is_final(job) result(answer)
    type(slk_job), intent(in) :: job
    logical :: answer
    interface
      function c_slk_job_is_final(job) &
          bind(c, name='slk_job_is_final')
        import
        type(c_ptr), value :: job
        logical(c_bool) :: c_slk_job_is_final
      end function
    end interface
    answer = logical(c_slk_job_is_final(job%handle))
  end function

  !> Whether it is pending on a dependency that can never be met.
  function slk_job_is_stuck(job) result(answer)
    type(slk_job), intent(in) :: job
    logical :: answer
    interface
      function c_slk_job_is_stuck(job) &
          bind(c, name='slk_job_is_stuck')
        import
        type(c_ptr), value :: job
        logical(c_bool) :: c_slk_job_is_stuck
      end function
    end interface
    answer = logical(c_slk_job_is_stuck(job%handle))
  end function

  !> What its script exited with, or -1 if it has not ended by exiting.
  function slk_job_exit_code(job) result(answer)
    type(slk_job), intent(in) :: job
    integer :: answer
    interface
      function c_slk_job_exit_code(job) &
          bind(c, name='slk_job_exit_code')
        import
        type(c_ptr), value :: job
        integer(c_int32_t) :: c_slk_job_exit_code
      end function
    end interface
    answer = int(c_slk_job_exit_code(job%handle))
  end function

  !> The signal that killed its script, or 0.
  function slk_job_signal(job) result(answer)
    type(slk_job), intent(in) :: job
    integer :: answer
    interface
      function c_slk_job_signal(job) &
          bind(c, name='slk_job_signal')
        import
        type(c_ptr), value :: job
        integer(c_int32_t) :: c_slk_job_signal
      end function
    end interface
    answer = int(c_slk_job_signal(job%handle))
  end function

  !> Its owner's user id, or -1.
  function slk_job_user_id(job) result(answer)
    type(slk_job), intent(in) :: job
    integer(int64) :: answer
    interface
      function c_slk_job_user_id(job) &
          bind(c, name='slk_job_user_id')
        import
        type(c_ptr), value :: job
        integer(c_int64_t) :: c_slk_job_user_id
      end function
    end interface
    answer = c_slk_job_user_id(job%handle)
  end function

  !> How many nodes it has or asks for.
  function slk_job_node_count(job) result(answer)
    type(slk_job), intent(in) :: job
    integer :: answer
    interface
      function c_slk_job_node_count(job) &
          bind(c, name='slk_job_node_count')
        import
        type(c_ptr), value :: job
        integer(c_int32_t) :: c_slk_job_node_count
      end function
    end interface
    answer = int(c_slk_job_node_count(job%handle))
  end function

  !> How many times it has been requeued.
  function slk_job_restarts(job) result(answer)
    type(slk_job), intent(in) :: job
    integer :: answer
    interface
      function c_slk_job_restarts(job) &
          bind(c, name='slk_job_restarts')
        import
        type(c_ptr), value :: job
        integer(c_int32_t) :: c_slk_job_restarts
      end function
    end interface
    answer = int(c_slk_job_restarts(job%handle))
  end function

  !> Its time limit in minutes, or -1 if it has none.
  function slk_job_time_limit(job) result(answer)
    type(slk_job), intent(in) :: job
    integer(int64) :: answer
    interface
      function c_slk_job_time_limit(job) &
          bind(c, name='slk_job_time_limit')
        import
        type(c_ptr), value :: job
        integer(c_int64_t) :: c_slk_job_time_limit
      end function
    end interface
    answer = c_slk_job_time_limit(job%handle)
  end function

  !> When it was submitted or last requeued, or 0.
  function slk_job_submit_time(job) result(answer)
    type(slk_job), intent(in) :: job
    integer(int64) :: answer
    interface
      function c_slk_job_submit_time(job) &
          bind(c, name='slk_job_submit_time')
        import
        type(c_ptr), value :: job
        integer(c_int64_t) :: c_slk_job_submit_time
      end function
    end interface
    answer = c_slk_job_submit_time(job%handle)
  end function

  !> When it started, or 0.
  function slk_job_start_time(job) result(answer)
    type(slk_job), intent(in) :: job
    integer(int64) :: answer
    interface
      function c_slk_job_start_time(job) &
          bind(c, name='slk_job_start_time')
        import
        type(c_ptr), value :: job
        integer(c_int64_t) :: c_slk_job_start_time
      end function
    end interface
    answer = c_slk_job_start_time(job%handle)
  end function

  !> When it ended, or 0.
  function slk_job_end_time(job) result(answer)
    type(slk_job), intent(in) :: job
    integer(int64) :: answer
    interface
      function c_slk_job_end_time(job) &
          bind(c, name='slk_job_end_time')
        import
        type(c_ptr), value :: job
        integer(c_int64_t) :: c_slk_job_end_time
      end function
    end interface
    answer = c_slk_job_end_time(job%handle)
  end function

  !> When the scheduler expects it to start, or 0.
  function slk_job_expected_start(job) result(answer)
    type(slk_job), intent(in) :: job
    integer(int64) :: answer
    interface
      function c_slk_job_expected_start(job) &
          bind(c, name='slk_job_expected_start')
        import
        type(c_ptr), value :: job
        integer(c_int64_t) :: c_slk_job_expected_start
      end function
    end interface
    answer = c_slk_job_expected_start(job%handle)
  end function

  !> Its priority; 0 is a hold.
  function slk_job_priority(job) result(answer)
    type(slk_job), intent(in) :: job
    integer(int64) :: answer
    interface
      function c_slk_job_priority(job) &
          bind(c, name='slk_job_priority')
        import
        type(c_ptr), value :: job
        integer(c_int64_t) :: c_slk_job_priority
      end function
    end interface
    answer = c_slk_job_priority(job%handle)
  end function

  !> What it still waits for, as Slurm shows it, or "".
  function slk_job_dependency(job) result(answer)
    type(slk_job), intent(in) :: job
    character(len=:), allocatable :: answer
    interface
      function c_slk_job_dependency(job) &
          bind(c, name='slk_job_dependency')
        import
        type(c_ptr), value :: job
        type(c_ptr) :: c_slk_job_dependency
      end function
    end interface
    call from_c(c_slk_job_dependency(job%handle), answer)
  end function

  !> Its name.
  function slk_job_name(job) result(answer)
    type(slk_job), intent(in) :: job
    character(len=:), allocatable :: answer
    interface
      function c_slk_job_name(job) &
          bind(c, name='slk_job_name')
        import
        type(c_ptr), value :: job
        type(c_ptr) :: c_slk_job_name
      end function
    end interface
    call from_c(c_slk_job_name(job%handle), answer)
  end function

  !> Its comment, or "".
  function slk_job_comment(job) result(answer)
    type(slk_job), intent(in) :: job
    character(len=:), allocatable :: answer
    interface
      function c_slk_job_comment(job) &
          bind(c, name='slk_job_comment')
        import
        type(c_ptr), value :: job
        type(c_ptr) :: c_slk_job_comment
      end function
    end interface
    call from_c(c_slk_job_comment(job%handle), answer)
  end function

  !> Why it is pending or why it failed, in Slurm's words, or "".
  function slk_job_reason(job) result(answer)
    type(slk_job), intent(in) :: job
    character(len=:), allocatable :: answer
    interface
      function c_slk_job_reason(job) &
          bind(c, name='slk_job_reason')
        import
        type(c_ptr), value :: job
        type(c_ptr) :: c_slk_job_reason
      end function
    end interface
    call from_c(c_slk_job_reason(job%handle), answer)
  end function

  !> Its partition.
  function slk_job_partition(job) result(answer)
    type(slk_job), intent(in) :: job
    character(len=:), allocatable :: answer
    interface
      function c_slk_job_partition(job) &
          bind(c, name='slk_job_partition')
        import
        type(c_ptr), value :: job
        type(c_ptr) :: c_slk_job_partition
      end function
    end interface
    call from_c(c_slk_job_partition(job%handle), answer)
  end function

  !> Its nodes as a host list such as "n[1-3]", or "" until it starts.
  function slk_job_nodes(job) result(answer)
    type(slk_job), intent(in) :: job
    character(len=:), allocatable :: answer
    interface
      function c_slk_job_nodes(job) &
          bind(c, name='slk_job_nodes')
        import
        type(c_ptr), value :: job
        type(c_ptr) :: c_slk_job_nodes
      end function
    end interface
    call from_c(c_slk_job_nodes(job%handle), answer)
  end function

  !> The directory that it starts in.
  function slk_job_directory(job) result(answer)
    type(slk_job), intent(in) :: job
    character(len=:), allocatable :: answer
    interface
      function c_slk_job_directory(job) &
          bind(c, name='slk_job_directory')
        import
        type(c_ptr), value :: job
        type(c_ptr) :: c_slk_job_directory
      end function
    end interface
    call from_c(c_slk_job_directory(job%handle), answer)
  end function

  !> Releases a job. One borrowed from a list goes with the list.
  subroutine slk_job_free(job)
    type(slk_job), intent(inout) :: job
    interface
      subroutine c_slk_job_free(job) &
          bind(c, name='slk_job_free')
        import
        type(c_ptr), value :: job
      end subroutine
    end interface
    call c_slk_job_free(job%handle)
    job%handle = c_null_ptr
  end subroutine

  !> How many jobs the list has.
  function slk_job_list_count(list) result(answer)
    type(slk_job_list), intent(in) :: list
    integer :: answer
    interface
      function c_slk_job_list_count(list) &
          bind(c, name='slk_job_list_count')
        import
        type(c_ptr), value :: list
        integer(c_size_t) :: c_slk_job_list_count
      end function
    end interface
    answer = int(c_slk_job_list_count(list%handle))
  end function

  !> The job at `index`, counting from 0, or NULL past the end.
  function slk_job_list_get(list, index) result(answer)
    type(slk_job_list), intent(in) :: list
    integer, intent(in) :: index
    integer(c_size_t) :: index_c
    type(slk_job) :: answer
    interface
      function c_slk_job_list_get(list, index) &
          bind(c, name='slk_job_list_get')
        import
        type(c_ptr), value :: list
        integer(c_size_t), value :: index
        type(c_ptr) :: c_slk_job_list_get
      end function
    end interface
    index_c = index - 1
    answer%handle = c_slk_job_list_get(list%handle, index_c)
  end function

  !> Releases a list and its jobs.
  subroutine slk_job_list_free(list)
    type(slk_job_list), intent(inout) :: list
    interface
      subroutine c_slk_job_list_free(list) &
          bind(c, name='slk_job_list_free')
        import
        type(c_ptr), value :: list
      end subroutine
    end interface
    call c_slk_job_list_free(list%handle)
    list%handle = c_null_ptr
  end subroutine

  !> The id of the whole job that now has `number`.
  function slk_job_id_from_number(number) result(answer)
    integer, intent(in) :: number
    integer(c_int32_t) :: number_c
    type(slk_job_id) :: answer
    interface
      function c_slk_job_id_from_number(number) &
          bind(c, name='slk_job_id_from_number')
        import
        integer(c_int32_t), value :: number
        type(slk_job_id) :: c_slk_job_id_from_number
      end function
    end interface
    number_c = number
    answer = c_slk_job_id_from_number(number_c)
  end function

  !> Reads an id as Slurm writes it ("12", "12_3", "12+1") or as slk_job_id_format does.
  function slk_job_id_parse(text, out) result(answer)
    character(len=*), intent(in) :: text
    character(kind=c_char), allocatable, target :: text_c(:)
    type(slk_job_id), intent(out) :: out
    integer :: answer
    interface
      function c_slk_job_id_parse(text, out) &
          bind(c, name='slk_job_id_parse')
        import
        type(c_ptr), value :: text
        type(slk_job_id), intent(inout) :: out
        integer(c_int) :: c_slk_job_id_parse
      end function
    end interface
    answer = int(c_slk_job_id_parse(to_c(text_c, text), out))
  end function

  !> Writes the whole id, token included, as text to store: "12@5f3a9c01". With a token of 0 it is
  !> Slurm's own form.
  function slk_job_id_format(id, buffer) result(answer)
    type(slk_job_id), intent(in) :: id
    character(len=:), allocatable, intent(out) :: buffer
    character(kind=c_char) :: buffer_c(SLK_JOB_ID_TEXT_SIZE)
    integer :: answer
    interface
      function c_slk_job_id_format(id, buffer, size) &
          bind(c, name='slk_job_id_format')
        import
        type(slk_job_id), value :: id
        character(kind=c_char), dimension(*) :: buffer
        integer(c_size_t), value :: size
        integer(c_int) :: c_slk_job_id_format
      end function
    end interface
    buffer_c = c_null_char
    answer = int(c_slk_job_id_format(id, buffer_c, size(buffer_c, kind=c_size_t)))
    buffer = transfer(buffer_c, repeat(' ', size(buffer_c)))
    buffer = buffer(:index(buffer, c_null_char) - 1)
  end function

  !> Submits `count` jobs over a few connections, on threads that end before it returns. SLK_OK means
  !> that there is a result for each, in their order; one that fails does not stop the others.
  !> `options` may be NULL.
  function slk_submit_many(client, specs, out, key, fold) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_spec), intent(in) :: specs(:)
    type(c_ptr), allocatable :: specs_c(:)
    type(slk_bulk_options) :: options_c
    character(len=*), intent(in), optional :: key
    character(kind=c_char), allocatable, target :: key_c(:)
    logical, intent(in), optional :: fold
    integer(c_int64_t) :: fold_c
    type(slk_results), intent(out) :: out
    integer :: answer
    interface
      function c_slk_submit_many(client, specs, count, options, out) &
          bind(c, name='slk_submit_many')
        import
        type(c_ptr), value :: client
        type(c_ptr), intent(in), dimension(*) :: specs
        integer(c_size_t), value :: count
        type(slk_bulk_options), intent(in) :: options
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_submit_many
      end function
    end interface
    allocate (specs_c(size(specs)))
    specs_c(:) = specs%handle
    options_c%size = c_sizeof(options_c)
    options_c%key = to_c(key_c, key)
    fold_c = 0
    if (present(fold)) fold_c = merge(1, 0, fold)
    options_c%fold = fold_c
    answer = int(c_slk_submit_many(client%handle, &
        specs_c, &
        size(specs, kind=c_size_t), &
        options_c, &
        out%handle))
  end function

  !> How many results there are.
  function slk_results_count(results) result(answer)
    type(slk_results), intent(in) :: results
    integer :: answer
    interface
      function c_slk_results_count(results) &
          bind(c, name='slk_results_count')
        import
        type(c_ptr), value :: results
        integer(c_size_t) :: c_slk_results_count
      end function
    end interface
    answer = int(c_slk_results_count(results%handle))
  end function

  !> Gets the id of the job at `index`, counting from 0; or fails as a call for that job alone would
  !> have, with slk_last_error and slk_last_error_key.
  function slk_results_get(results, index, out) result(answer)
    type(slk_results), intent(in) :: results
    integer, intent(in) :: index
    integer(c_size_t) :: index_c
    type(slk_job_id), intent(out) :: out
    integer :: answer
    interface
      function c_slk_results_get(results, index, out) &
          bind(c, name='slk_results_get')
        import
        type(c_ptr), value :: results
        integer(c_size_t), value :: index
        type(slk_job_id), intent(inout) :: out
        integer(c_int) :: c_slk_results_get
      end function
    end interface
    index_c = index - 1
    answer = int(c_slk_results_get(results%handle, index_c, out))
  end function

  !> Releases results.
  subroutine slk_results_free(results)
    type(slk_results), intent(inout) :: results
    interface
      subroutine c_slk_results_free(results) &
          bind(c, name='slk_results_free')
        import
        type(c_ptr), value :: results
      end subroutine
    end interface
    call c_slk_results_free(results%handle)
    results%handle = c_null_ptr
  end subroutine

  !> Makes a graph with no steps.
  function slk_graph_new(out) result(answer)
    type(slk_graph), intent(out) :: out
    integer :: answer
    interface
      function c_slk_graph_new(out) &
          bind(c, name='slk_graph_new')
        import
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_graph_new
      end function
    end interface
    answer = int(c_slk_graph_new(out%handle))
  end function

  !> Makes a graph from a TOML file such as `slurmlink graph` takes.
  function slk_graph_from_file(path, out) result(answer)
    character(len=*), intent(in) :: path
    character(kind=c_char), allocatable, target :: path_c(:)
    type(slk_graph), intent(out) :: out
    integer :: answer
    interface
      function c_slk_graph_from_file(path, out) &
          bind(c, name='slk_graph_from_file')
        import
        type(c_ptr), value :: path
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_graph_from_file
      end function
    end interface
    answer = int(c_slk_graph_from_file(to_c(path_c, path), out%handle))
  end function

  !> Adds a step with a copy of `spec`. A name that is taken is SLK_INVALID.
  function slk_graph_add(graph, name, spec) result(answer)
    type(slk_graph), intent(in) :: graph
    character(len=*), intent(in) :: name
    character(kind=c_char), allocatable, target :: name_c(:)
    type(slk_spec), intent(in) :: spec
    integer :: answer
    interface
      function c_slk_graph_add(graph, name, spec) &
          bind(c, name='slk_graph_add')
        import
        type(c_ptr), value :: graph
        type(c_ptr), value :: name
        type(c_ptr), value :: spec
        integer(c_int) :: c_slk_graph_add
      end function
    end interface
    answer = int(c_slk_graph_add(graph%handle, to_c(name_c, name), spec%handle))
  end function

  !> Makes the step `name` wait for the step `earlier`, on one of the SLK_AFTER_ conditions. Both
  !> must have been added.
  function slk_graph_depend(graph, name, condition, earlier) result(answer)
    type(slk_graph), intent(in) :: graph
    character(len=*), intent(in) :: name
    character(kind=c_char), allocatable, target :: name_c(:)
    integer, intent(in) :: condition
    integer(c_int32_t) :: condition_c
    character(len=*), intent(in) :: earlier
    character(kind=c_char), allocatable, target :: earlier_c(:)
    integer :: answer
    interface
      function c_slk_graph_depend(graph, name, condition, earlier) &
          bind(c, name='slk_graph_depend')
        import
        type(c_ptr), value :: graph
        type(c_ptr), value :: name
        integer(c_int32_t), value :: condition
        type(c_ptr), value :: earlier
        integer(c_int) :: c_slk_graph_depend
      end function
    end interface
    condition_c = condition
    answer = int(c_slk_graph_depend(graph%handle, &
        to_c(name_c, name), &
        condition_c, &
        to_c(earlier_c, earlier)))
  end function

  !> How many steps it has.
  function slk_graph_count(graph) result(answer)
    type(slk_graph), intent(in) :: graph
    integer :: answer
    interface
      function c_slk_graph_count(graph) &
          bind(c, name='slk_graph_count')
        import
        type(c_ptr), value :: graph
        integer(c_size_t) :: c_slk_graph_count
      end function
    end interface
    answer = int(c_slk_graph_count(graph%handle))
  end function

  !> The name of the step at `index`, counting from 0 in the order of adding; "" past the end.
  function slk_graph_name(graph, index) result(answer)
    type(slk_graph), intent(in) :: graph
    integer, intent(in) :: index
    integer(c_size_t) :: index_c
    character(len=:), allocatable :: answer
    interface
      function c_slk_graph_name(graph, index) &
          bind(c, name='slk_graph_name')
        import
        type(c_ptr), value :: graph
        integer(c_size_t), value :: index
        type(c_ptr) :: c_slk_graph_name
      end function
    end interface
    index_c = index - 1
    call from_c(c_slk_graph_name(graph%handle, index_c), answer)
  end function

  !> Gets the graph in Graphviz's language, borrowed until the next call of this function. A cycle is
  !> SLK_INVALID.
  function slk_graph_to_dot(graph, out) result(answer)
    type(slk_graph), intent(in) :: graph
    character(len=:), allocatable, intent(out) :: out
    type(c_ptr) :: out_c
    integer :: answer
    interface
      function c_slk_graph_to_dot(graph, out) &
          bind(c, name='slk_graph_to_dot')
        import
        type(c_ptr), value :: graph
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_graph_to_dot
      end function
    end interface
    out_c = c_null_ptr
    answer = int(c_slk_graph_to_dot(graph%handle, out_c))
    call from_c(out_c, out)
  end function

  !> Releases a graph. Its jobs go on.
  subroutine slk_graph_free(graph)
    type(slk_graph), intent(inout) :: graph
    interface
      subroutine c_slk_graph_free(graph) &
          bind(c, name='slk_graph_free')
        import
        type(c_ptr), value :: graph
      end subroutine
    end interface
    call c_slk_graph_free(graph%handle)
    graph%handle = c_null_ptr
  end subroutine

  !> Submits every step, and gets their ids in the graph's order. No step starts until all are in,
  !> and after a refusal none is left. After SLK_OUTCOME_UNKNOWN or a crash some may be left held,
  !> and a repeat with the same key finishes the graph. `key` may be NULL.
  function slk_submit_graph(client, graph, out, key) result(answer)
    type(slk_client), intent(in) :: client
    type(slk_graph), intent(in) :: graph
    character(len=*), intent(in), optional :: key
    character(kind=c_char), allocatable, target :: key_c(:)
    type(slk_results), intent(out) :: out
    integer :: answer
    interface
      function c_slk_submit_graph(client, graph, key, out) &
          bind(c, name='slk_submit_graph')
        import
        type(c_ptr), value :: client
        type(c_ptr), value :: graph
        type(c_ptr), value :: key
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_submit_graph
      end function
    end interface
    answer = int(c_slk_submit_graph(client%handle, graph%handle, to_c(key_c, key), out%handle))
  end function

  !> Plans a launch. `options` are `count` words as `slurmlink run` takes them, such as "--map-by",
  !> "socket". It runs slurmlink-agent, which must be on PATH, on each node to learn its topology.
  function slk_plan_new(options, out) result(answer)
    character(len=*), intent(in) :: options(:)
    type(c_ptr), allocatable :: options_c(:)
    character(kind=c_char), allocatable, target :: options_bytes(:, :)
    type(slk_plan), intent(out) :: out
    integer :: answer
    interface
      function c_slk_plan_new(options, count, out) &
          bind(c, name='slk_plan_new')
        import
        type(c_ptr), intent(in), dimension(*) :: options
        integer(c_size_t), value :: count
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_plan_new
      end function
    end interface
    call all_to_c(options, options_bytes, options_c)
    answer = int(c_slk_plan_new(options_c, size(options, kind=c_size_t), out%handle))
  end function

  !> How many ranks there are.
  function slk_plan_rank_count(plan) result(answer)
    type(slk_plan), intent(in) :: plan
    integer :: answer
    interface
      function c_slk_plan_rank_count(plan) &
          bind(c, name='slk_plan_rank_count')
        import
        type(c_ptr), value :: plan
        integer(c_size_t) :: c_slk_plan_rank_count
      end function
    end interface
    answer = int(c_slk_plan_rank_count(plan%handle))
  end function

  !> The name of a rank's node, or "" past the last rank.
  function slk_plan_node(plan, rank) result(answer)
    type(slk_plan), intent(in) :: plan
    integer, intent(in) :: rank
    integer(c_size_t) :: rank_c
    character(len=:), allocatable :: answer
    interface
      function c_slk_plan_node(plan, rank) &
          bind(c, name='slk_plan_node')
        import
        type(c_ptr), value :: plan
        integer(c_size_t), value :: rank
        type(c_ptr) :: c_slk_plan_node
      end function
    end interface
    rank_c = rank
    call from_c(c_slk_plan_node(plan%handle, rank_c), answer)
  end function

  !> The system's number for the rank's CPU at `index`, counting from 0; -1 past its last.
  function slk_plan_cpu(plan, rank, index) result(answer)
    type(slk_plan), intent(in) :: plan
    integer, intent(in) :: rank
    integer(c_size_t) :: rank_c
    integer, intent(in) :: index
    integer(c_size_t) :: index_c
    integer :: answer
    interface
      function c_slk_plan_cpu(plan, rank, index) &
          bind(c, name='slk_plan_cpu')
        import
        type(c_ptr), value :: plan
        integer(c_size_t), value :: rank
        integer(c_size_t), value :: index
        integer(c_int32_t) :: c_slk_plan_cpu
      end function
    end interface
    rank_c = rank
    index_c = index - 1
    answer = int(c_slk_plan_cpu(plan%handle, rank_c, index_c))
  end function

  !> The plan as text in one of the SLK_PLAN_ formats, or "" for any other number.
  function slk_plan_text(plan, format) result(answer)
    type(slk_plan), intent(in) :: plan
    integer, intent(in) :: format
    integer(c_int32_t) :: format_c
    character(len=:), allocatable :: answer
    interface
      function c_slk_plan_text(plan, format) &
          bind(c, name='slk_plan_text')
        import
        type(c_ptr), value :: plan
        integer(c_int32_t), value :: format
        type(c_ptr) :: c_slk_plan_text
      end function
    end interface
    format_c = format
    call from_c(c_slk_plan_text(plan%handle, format_c), answer)
  end function

  !> Releases a plan.
  subroutine slk_plan_free(plan)
    type(slk_plan), intent(inout) :: plan
    interface
      subroutine c_slk_plan_free(plan) &
          bind(c, name='slk_plan_free')
        import
        type(c_ptr), value :: plan
      end subroutine
    end interface
    call c_slk_plan_free(plan%handle)
    plan%handle = c_null_ptr
  end subroutine

  !> Makes a spec with nothing set. Give it a command with the "wrap" option.
  function slk_spec_new(out) result(answer)
    type(slk_spec), intent(out) :: out
    integer :: answer
    interface
      function c_slk_spec_new(out) &
          bind(c, name='slk_spec_new')
        import
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_spec_new
      end function
    end interface
    answer = int(c_slk_spec_new(out%handle))
  end function

  !> Makes a spec from the `length` bytes of a batch script, with its directives.
  function slk_spec_from_script(text, out) result(answer)
    character(len=*), intent(in) :: text
    character(kind=c_char), allocatable, target :: text_c(:)
    type(slk_spec), intent(out) :: out
    integer :: answer
    interface
      function c_slk_spec_from_script(text, length, out) &
          bind(c, name='slk_spec_from_script')
        import
        type(c_ptr), value :: text
        integer(c_size_t), value :: length
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_spec_from_script
      end function
    end interface
    answer = int(c_slk_spec_from_script(to_c(text_c, text), len_trim(text, c_size_t), out%handle))
  end function

  !> Makes a spec from the batch script in the file `path`, which is read now.
  function slk_spec_from_file(path, out) result(answer)
    character(len=*), intent(in) :: path
    character(kind=c_char), allocatable, target :: path_c(:)
    type(slk_spec), intent(out) :: out
    integer :: answer
    interface
      function c_slk_spec_from_file(path, out) &
          bind(c, name='slk_spec_from_file')
        import
        type(c_ptr), value :: path
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_spec_from_file
      end function
    end interface
    answer = int(c_slk_spec_from_file(to_c(path_c, path), out%handle))
  end function

  !> Makes the spec that `count` arguments of sbatch would: options, then a script and its arguments.
  !> As with sbatch, with neither a script nor --wrap it reads standard input.
  function slk_spec_from_args(arguments, out) result(answer)
    character(len=*), intent(in) :: arguments(:)
    type(c_ptr), allocatable :: arguments_c(:)
    character(kind=c_char), allocatable, target :: arguments_bytes(:, :)
    type(slk_spec), intent(out) :: out
    integer :: answer
    interface
      function c_slk_spec_from_args(arguments, count, out) &
          bind(c, name='slk_spec_from_args')
        import
        type(c_ptr), intent(in), dimension(*) :: arguments
        integer(c_size_t), value :: count
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_spec_from_args
      end function
    end interface
    call all_to_c(arguments, arguments_bytes, arguments_c)
    answer = int(c_slk_spec_from_args(arguments_c, size(arguments, kind=c_size_t), out%handle))
  end function

  !> Makes a spec that runs `program`, with no shell between its arguments and it.
  function slk_spec_from_program(program, out) result(answer)
    character(len=*), intent(in) :: program
    character(kind=c_char), allocatable, target :: program_c(:)
    type(slk_spec), intent(out) :: out
    integer :: answer
    interface
      function c_slk_spec_from_program(program, out) &
          bind(c, name='slk_spec_from_program')
        import
        type(c_ptr), value :: program
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_spec_from_program
      end function
    end interface
    answer = int(c_slk_spec_from_program(to_c(program_c, program), out%handle))
  end function

  !> Makes a spec that is like another, to be changed on its own.
  function slk_spec_copy(spec, out) result(answer)
    type(slk_spec), intent(in) :: spec
    type(slk_spec), intent(out) :: out
    integer :: answer
    interface
      function c_slk_spec_copy(spec, out) &
          bind(c, name='slk_spec_copy')
        import
        type(c_ptr), value :: spec
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_spec_copy
      end function
    end interface
    answer = int(c_slk_spec_copy(spec%handle, out%handle))
  end function

  !> Sets an option by sbatch's long name, such as "ntasks"; `value` is NULL for a flag. It overrides
  !> SBATCH_* variables and the script. After an error the spec is as it was.
  !>
  !> slurmlink adds five. With "key", repeating the submission from any process gives the first job.
  !> "retry-for" is this spec's deadline, in seconds. "skip-cli-filter" submits at a site whose
  !> cli_filter would have run inside sbatch. "job-type" is "single", or "multiple" or "mpi" to have
  !> the launcher run the job once for each task; "mpi-flavour" then names one of the site's MPIs.
  function slk_spec_set(spec, option, value) result(answer)
    type(slk_spec), intent(in) :: spec
    character(len=*), intent(in) :: option
    character(kind=c_char), allocatable, target :: option_c(:)
    character(len=*), intent(in), optional :: value
    character(kind=c_char), allocatable, target :: value_c(:)
    integer :: answer
    interface
      function c_slk_spec_set(spec, option, value) &
          bind(c, name='slk_spec_set')
        import
        type(c_ptr), value :: spec
        type(c_ptr), value :: option
        type(c_ptr), value :: value
        integer(c_int) :: c_slk_spec_set
      end function
    end interface
    answer = int(c_slk_spec_set(spec%handle, to_c(option_c, option), to_c(value_c, value)))
  end function

  !> Adds an argument for the script.
  function slk_spec_add_argument(spec, argument) result(answer)
    type(slk_spec), intent(in) :: spec
    character(len=*), intent(in) :: argument
    character(kind=c_char), allocatable, target :: argument_c(:)
    integer :: answer
    interface
      function c_slk_spec_add_argument(spec, argument) &
          bind(c, name='slk_spec_add_argument')
        import
        type(c_ptr), value :: spec
        type(c_ptr), value :: argument
        integer(c_int) :: c_slk_spec_add_argument
      end function
    end interface
    answer = int(c_slk_spec_add_argument(spec%handle, to_c(argument_c, argument)))
  end function

  !> Gives the job an environment variable, whatever "export" says.
  function slk_spec_set_variable(spec, name, value) result(answer)
    type(slk_spec), intent(in) :: spec
    character(len=*), intent(in) :: name
    character(kind=c_char), allocatable, target :: name_c(:)
    character(len=*), intent(in) :: value
    character(kind=c_char), allocatable, target :: value_c(:)
    integer :: answer
    interface
      function c_slk_spec_set_variable(spec, name, value) &
          bind(c, name='slk_spec_set_variable')
        import
        type(c_ptr), value :: spec
        type(c_ptr), value :: name
        type(c_ptr), value :: value
        integer(c_int) :: c_slk_spec_set_variable
      end function
    end interface
    answer = int(c_slk_spec_set_variable(spec%handle, to_c(name_c, name), to_c(value_c, value)))
  end function

  !> Makes the job heterogeneous: options that are set from now on are for a further component.
  function slk_spec_add_component(spec) result(answer)
    type(slk_spec), intent(in) :: spec
    integer :: answer
    interface
      function c_slk_spec_add_component(spec) &
          bind(c, name='slk_spec_add_component')
        import
        type(c_ptr), value :: spec
        integer(c_int) :: c_slk_spec_add_component
      end function
    end interface
    answer = int(c_slk_spec_add_component(spec%handle))
  end function

  !> Submits as if `variables` were the process's environment: "NAME=value" strings, then NULL.
  function slk_spec_set_environment(spec, variables) result(answer)
    type(slk_spec), intent(in) :: spec
    character(len=*), intent(in) :: variables(:)
    type(c_ptr), allocatable :: variables_c(:)
    character(kind=c_char), allocatable, target :: variables_bytes(:, :)
    integer :: answer
    interface
      function c_slk_spec_set_environment(spec, variables) &
          bind(c, name='slk_spec_set_environment')
        import
        type(c_ptr), value :: spec
        type(c_ptr), intent(in), dimension(*) :: variables
        integer(c_int) :: c_slk_spec_set_environment
      end function
    end interface
    call all_to_c(variables, variables_bytes, variables_c)
    answer = int(c_slk_spec_set_environment(spec%handle, variables_c))
  end function

  !> Submits as if `directory` were the process's working directory.
  function slk_spec_set_submit_directory(spec, directory) result(answer)
    type(slk_spec), intent(in) :: spec
    character(len=*), intent(in) :: directory
    character(kind=c_char), allocatable, target :: directory_c(:)
    integer :: answer
    interface
      function c_slk_spec_set_submit_directory(spec, directory) &
          bind(c, name='slk_spec_set_submit_directory')
        import
        type(c_ptr), value :: spec
        type(c_ptr), value :: directory
        integer(c_int) :: c_slk_spec_set_submit_directory
      end function
    end interface
    answer = int(c_slk_spec_set_submit_directory(spec%handle, to_c(directory_c, directory)))
  end function

  !> Releases a spec.
  subroutine slk_spec_free(spec)
    type(slk_spec), intent(inout) :: spec
    interface
      subroutine c_slk_spec_free(spec) &
          bind(c, name='slk_spec_free')
        import
        type(c_ptr), value :: spec
      end subroutine
    end interface
    call c_slk_spec_free(spec%handle)
    spec%handle = c_null_ptr
  end subroutine

  !> This thread's last failure in words, or "" if it has had none. Valid until its next failure.
  function slk_last_error() result(answer)
    character(len=:), allocatable :: answer
    interface
      function c_slk_last_error() &
          bind(c, name='slk_last_error')
        import
        type(c_ptr) :: c_slk_last_error
      end function
    end interface
    call from_c(c_slk_last_error(), answer)
  end function

  !> Whether repeating this thread's last failed call later is safe and may succeed.
  function slk_last_error_is_retryable() result(answer)
    logical :: answer
    interface
      function c_slk_last_error_is_retryable() &
          bind(c, name='slk_last_error_is_retryable')
        import
        logical(c_bool) :: c_slk_last_error_is_retryable
      end function
    end interface
    answer = logical(c_slk_last_error_is_retryable())
  end function

  !> After a submission's SLK_OUTCOME_UNKNOWN, the key that settles it: set it as the spec's "key"
  !> and submit again, to get the job or else make it. Otherwise NULL. Valid as slk_last_error is.
  function slk_last_error_key() result(answer)
    character(len=:), allocatable :: answer
    interface
      function c_slk_last_error_key() &
          bind(c, name='slk_last_error_key')
        import
        type(c_ptr) :: c_slk_last_error_key
      end function
    end interface
    call from_c(c_slk_last_error_key(), answer)
  end function

  !> How many rows it has.
  function slk_table_count(table) result(answer)
    type(slk_table), intent(in) :: table
    integer :: answer
    interface
      function c_slk_table_count(table) &
          bind(c, name='slk_table_count')
        import
        type(c_ptr), value :: table
        integer(c_size_t) :: c_slk_table_count
      end function
    end interface
    answer = int(c_slk_table_count(table%handle))
  end function

  !> Gets any column of the row at `index`, counting from 0, as text that is borrowed from the table.
  !> A list has commas between its items, and what is absent is "".
  function slk_table_text(table, index, column, out) result(answer)
    type(slk_table), intent(in) :: table
    integer, intent(in) :: index
    integer(c_size_t) :: index_c
    character(len=*), intent(in) :: column
    character(kind=c_char), allocatable, target :: column_c(:)
    character(len=:), allocatable, intent(out) :: out
    type(c_ptr) :: out_c
    integer :: answer
    interface
      function c_slk_table_text(table, index, column, out) &
          bind(c, name='slk_table_text')
        import
        type(c_ptr), value :: table
        integer(c_size_t), value :: index
        type(c_ptr), value :: column
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_table_text
      end function
    end interface
    index_c = index - 1
    out_c = c_null_ptr
    answer = int(c_slk_table_text(table%handle, index_c, to_c(column_c, column), out_c))
    call from_c(out_c, out)
  end function

  !> Gets a number, a moment, or 0 or 1 for a flag; -1 if it is absent, as a limit may be. A column of
  !> text is SLK_INVALID.
  function slk_table_number(table, index, column, out) result(answer)
    type(slk_table), intent(in) :: table
    integer, intent(in) :: index
    integer(c_size_t) :: index_c
    character(len=*), intent(in) :: column
    character(kind=c_char), allocatable, target :: column_c(:)
    integer(c_int64_t), intent(out) :: out
    integer :: answer
    interface
      function c_slk_table_number(table, index, column, out) &
          bind(c, name='slk_table_number')
        import
        type(c_ptr), value :: table
        integer(c_size_t), value :: index
        type(c_ptr), value :: column
        integer(c_int64_t), intent(inout) :: out
        integer(c_int) :: c_slk_table_number
      end function
    end interface
    index_c = index - 1
    answer = int(c_slk_table_number(table%handle, index_c, to_c(column_c, column), out))
  end function

  !> Releases a table.
  subroutine slk_table_free(table)
    type(slk_table), intent(inout) :: table
    interface
      subroutine c_slk_table_free(table) &
          bind(c, name='slk_table_free')
        import
        type(c_ptr), value :: table
      end subroutine
    end interface
    call c_slk_table_free(table%handle)
    table%handle = c_null_ptr
  end subroutine

  !> Makes a watcher of all the jobs of `user`: a user id, SLK_NOBODY or SLK_EVERYBODY. It may
  !> outlive the client.
  function slk_watcher_new(client, user, out) result(answer)
    type(slk_client), intent(in) :: client
    integer, intent(in) :: user
    integer(c_int64_t) :: user_c
    type(slk_watcher), intent(out) :: out
    integer :: answer
    interface
      function c_slk_watcher_new(client, user, out) &
          bind(c, name='slk_watcher_new')
        import
        type(c_ptr), value :: client
        integer(c_int64_t), value :: user
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_watcher_new
      end function
    end interface
    user_c = user
    answer = int(c_slk_watcher_new(client%handle, user_c, out%handle))
  end function

  !> Makes a watcher that goes on from what slk_watcher_cursor gave, with no event lost or repeated.
  function slk_watcher_resume(client, cursor, out) result(answer)
    type(slk_client), intent(in) :: client
    character(len=*), intent(in) :: cursor
    character(kind=c_char), allocatable, target :: cursor_c(:)
    type(slk_watcher), intent(out) :: out
    integer :: answer
    interface
      function c_slk_watcher_resume(client, cursor, out) &
          bind(c, name='slk_watcher_resume')
        import
        type(c_ptr), value :: client
        type(c_ptr), value :: cursor
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_watcher_resume
      end function
    end interface
    answer = int(c_slk_watcher_resume(client%handle, to_c(cursor_c, cursor), out%handle))
  end function

  !> Follows a job, or every part of an array or heterogeneous job, until it has ended.
  function slk_watcher_follow(watcher, id) result(answer)
    type(slk_watcher), intent(in) :: watcher
    type(slk_job_id), intent(in) :: id
    integer :: answer
    interface
      function c_slk_watcher_follow(watcher, id) &
          bind(c, name='slk_watcher_follow')
        import
        type(c_ptr), value :: watcher
        type(slk_job_id), value :: id
        integer(c_int) :: c_slk_watcher_follow
      end function
    end interface
    answer = int(c_slk_watcher_follow(watcher%handle, id))
  end function

  !> Gets the next event, or returns SLK_TIMED_OUT; at once, if slk_watcher_is_done. While the
  !> controller does not answer it goes on waiting.
  function slk_watcher_next(watcher, out, timeout_ms) result(answer)
    type(slk_watcher), intent(in) :: watcher
    integer, intent(in), optional :: timeout_ms
    integer(c_int64_t) :: timeout_ms_c
    type(slk_event), intent(out) :: out
    integer :: answer
    interface
      function c_slk_watcher_next(watcher, timeout_ms, out) &
          bind(c, name='slk_watcher_next')
        import
        type(c_ptr), value :: watcher
        integer(c_int64_t), value :: timeout_ms
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_watcher_next
      end function
    end interface
    timeout_ms_c = SLK_FOREVER
    if (present(timeout_ms)) timeout_ms_c = timeout_ms
    answer = int(c_slk_watcher_next(watcher%handle, timeout_ms_c, out%handle))
  end function

  !> Gets the next job to end or to get stuck, passing over other events; otherwise as slk_watcher_next.
  function slk_watcher_wait_any(watcher, out, timeout_ms) result(answer)
    type(slk_watcher), intent(in) :: watcher
    integer, intent(in), optional :: timeout_ms
    integer(c_int64_t) :: timeout_ms_c
    type(slk_job), intent(out) :: out
    integer :: answer
    interface
      function c_slk_watcher_wait_any(watcher, timeout_ms, out) &
          bind(c, name='slk_watcher_wait_any')
        import
        type(c_ptr), value :: watcher
        integer(c_int64_t), value :: timeout_ms
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_watcher_wait_any
      end function
    end interface
    timeout_ms_c = SLK_FOREVER
    if (present(timeout_ms)) timeout_ms_c = timeout_ms
    answer = int(c_slk_watcher_wait_any(watcher%handle, timeout_ms_c, out%handle))
  end function

  !> Waits until slk_watcher_is_settled or the timeout, and gets the jobs that ended or got stuck
  !> meanwhile.
  function slk_watcher_wait_all(watcher, out, timeout_ms) result(answer)
    type(slk_watcher), intent(in) :: watcher
    integer, intent(in), optional :: timeout_ms
    integer(c_int64_t) :: timeout_ms_c
    type(slk_job_list), intent(out) :: out
    integer :: answer
    interface
      function c_slk_watcher_wait_all(watcher, timeout_ms, out) &
          bind(c, name='slk_watcher_wait_all')
        import
        type(c_ptr), value :: watcher
        integer(c_int64_t), value :: timeout_ms
        type(c_ptr), intent(inout) :: out
        integer(c_int) :: c_slk_watcher_wait_all
      end function
    end interface
    timeout_ms_c = SLK_FOREVER
    if (present(timeout_ms)) timeout_ms_c = timeout_ms
    answer = int(c_slk_watcher_wait_all(watcher%handle, timeout_ms_c, out%handle))
  end function

  !> Whether every event has been handed out and no job is left to follow.
  function slk_watcher_is_done(watcher) result(answer)
    type(slk_watcher), intent(in) :: watcher
    logical :: answer
    interface
      function c_slk_watcher_is_done(watcher) &
          bind(c, name='slk_watcher_is_done')
        import
        type(c_ptr), value :: watcher
        logical(c_bool) :: c_slk_watcher_is_done
      end function
    end interface
    answer = logical(c_slk_watcher_is_done(watcher%handle))
  end function

  !> Whether every job that it knows of has been reported as ended or stuck.
  function slk_watcher_is_settled(watcher) result(answer)
    type(slk_watcher), intent(in) :: watcher
    logical :: answer
    interface
      function c_slk_watcher_is_settled(watcher) &
          bind(c, name='slk_watcher_is_settled')
        import
        type(c_ptr), value :: watcher
        logical(c_bool) :: c_slk_watcher_is_settled
      end function
    end interface
    answer = logical(c_slk_watcher_is_settled(watcher%handle))
  end function

  !> A descriptor for poll(), readable while slk_watcher_next has something to do; call that with a
  !> timeout of 0 until it times out. Do not read or close the descriptor. -1 for NULL.
  function slk_watcher_descriptor(watcher) result(answer)
    type(slk_watcher), intent(in) :: watcher
    integer :: answer
    interface
      function c_slk_watcher_descriptor(watcher) &
          bind(c, name='slk_watcher_descriptor')
        import
        type(c_ptr), value :: watcher
        integer(c_int32_t) :: c_slk_watcher_descriptor
      end function
    end interface
    answer = int(c_slk_watcher_descriptor(watcher%handle))
  end function

  !> The watcher's place, just after the last event that it handed out, as text to store. Valid until
  !> the next call of this function.
  function slk_watcher_cursor(watcher) result(answer)
    type(slk_watcher), intent(in) :: watcher
    character(len=:), allocatable :: answer
    interface
      function c_slk_watcher_cursor(watcher) &
          bind(c, name='slk_watcher_cursor')
        import
        type(c_ptr), value :: watcher
        type(c_ptr) :: c_slk_watcher_cursor
      end function
    end interface
    call from_c(c_slk_watcher_cursor(watcher%handle), answer)
  end function

  !> Releases a watcher.
  subroutine slk_watcher_free(watcher)
    type(slk_watcher), intent(inout) :: watcher
    interface
      subroutine c_slk_watcher_free(watcher) &
          bind(c, name='slk_watcher_free')
        import
        type(c_ptr), value :: watcher
      end subroutine
    end interface
    call c_slk_watcher_free(watcher%handle)
    watcher%handle = c_null_ptr
  end subroutine

  !> What happened.
  function slk_event_get_kind(event) result(answer)
    type(slk_event), intent(in) :: event
    integer :: answer
    interface
      function c_slk_event_get_kind(event) &
          bind(c, name='slk_event_get_kind')
        import
        type(c_ptr), value :: event
        integer(c_int) :: c_slk_event_get_kind
      end function
    end interface
    answer = int(c_slk_event_get_kind(event%handle))
  end function

  !> When, by Slurm's clock; where Slurm does not say, when it was noticed.
  function slk_event_time(event) result(answer)
    type(slk_event), intent(in) :: event
    integer(int64) :: answer
    interface
      function c_slk_event_time(event) &
          bind(c, name='slk_event_time')
        import
        type(c_ptr), value :: event
        integer(c_int64_t) :: c_slk_event_time
      end function
    end interface
    answer = c_slk_event_time(event%handle)
  end function

  !> The job as it was when the event was noticed, which may be in a later state; NULL for a gap.
  function slk_event_job(event) result(answer)
    type(slk_event), intent(in) :: event
    type(slk_job) :: answer
    interface
      function c_slk_event_job(event) &
          bind(c, name='slk_event_job')
        import
        type(c_ptr), value :: event
        type(c_ptr) :: c_slk_event_job
      end function
    end interface
    answer%handle = c_slk_event_job(event%handle)
  end function

  !> Releases an event and its job.
  subroutine slk_event_free(event)
    type(slk_event), intent(inout) :: event
    interface
      subroutine c_slk_event_free(event) &
          bind(c, name='slk_event_free')
        import
        type(c_ptr), value :: event
      end subroutine
    end interface
    call c_slk_event_free(event%handle)
    event%handle = c_null_ptr
  end subroutine

  !> Sends the diagnostics of slurmlink and libslurm to `callback`, for the whole process; without
  !> one they are dropped. It may be called from several threads at once.
  subroutine slk_set_log_callback(callback)
    procedure(slk_log_callback), optional :: callback
    interface
      subroutine c_set_log_callback(callback, context) bind(c, name='slk_set_log_callback')
        import
        type(c_funptr), value :: callback
        type(c_ptr), value :: context
      end subroutine
    end interface
    call c_set_log_callback(c_null_funptr, c_null_ptr)
    if (.not. present(callback)) return
    log_callback => callback
    call c_set_log_callback(c_funloc(forward_log), c_null_ptr)
  end subroutine

  recursive subroutine forward_log(level, line, context) bind(c, name='')
    integer(c_int), value :: level
    type(c_ptr), value :: line, context
    character(len=:), allocatable :: text
    call from_c(line, text)
    if (.not. c_associated(context)) call log_callback(int(level), text)
  end subroutine

  !> A C string in `storage` that has `text` without its trailing blanks; or NULL, if there is none.
  function to_c(storage, text) result(string)
    character(kind=c_char), allocatable, target, intent(out) :: storage(:)
    character(len=*), intent(in), optional :: text
    type(c_ptr) :: string
    string = c_null_ptr
    if (.not. present(text)) return
    storage = transfer(trim(text)//c_null_char, c_null_char, len_trim(text) + 1)
    string = c_loc(storage)
  end function

  !> The same for each of `words`, and then NULL.
  subroutine all_to_c(words, storage, strings)
    character(len=*), intent(in) :: words(:)
    character(kind=c_char), allocatable, target, intent(out) :: storage(:, :)
    type(c_ptr), allocatable, intent(out) :: strings(:)
    integer :: i, length
    allocate (storage(len(words) + 1, size(words)), strings(size(words) + 1))
    do i = 1, size(words)
      length = len_trim(words(i)) + 1
      storage(:length, i) = transfer(trim(words(i))//c_null_char, c_null_char, length)
      strings(i) = c_loc(storage(1, i))
    end do
    strings(size(strings)) = c_null_ptr
  end subroutine

  recursive subroutine from_c(string, text)
    type(c_ptr), intent(in) :: string
    character(len=:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: bytes(:)
    interface
      function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
        integer(c_size_t) :: strlen
      end function
    end interface
    text = ''
    if (.not. c_associated(string)) return
    call c_f_pointer(string, bytes, [strlen(string)])
    text = repeat(' ', size(bytes))
    if (size(bytes) > 0) text = transfer(bytes, text)
  end subroutine
end module
