/* slurmlink: submit, control and watch Slurm jobs. SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Generated from c-api/src; `./dev generate` writes it again.
 *
 * These rules hold for every call unless it says otherwise:
 * - Errors. A call that can fail returns slk_status, and slk_last_error() then says why. Outputs
 *   come last and are written only on success. NULL for a required argument is SLK_INVALID.
 * - Ownership. What a call gives you through `T **out` is yours, to release with T's _free, which
 *   accepts NULL. A `const` pointer that a call returns is borrowed from its argument and lives as
 *   long as that does. Nothing that you pass in is kept after the call returns.
 * - Threads. A client may be used by any number of threads at once. Any other handle may be too,
 *   as long as every call takes it as `const`.
 * - Text. Strings end in NUL. Paths, names, arguments and variables may be any bytes.
 * - Time. Moments are seconds since 1970. Timeouts are milliseconds, or SLK_FOREVER.
 */

#ifndef SLURMLINK_H
#define SLURMLINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * In `array_task` or `het_offset`: the id does not name such a part.
 */
#define SLK_WHOLE 4294967295

/**
 * Enough bytes for the text form of any id.
 */
#define SLK_JOB_ID_TEXT_SIZE 128

/**
 * For slk_graph_depend: the earlier step must have completed.
 */
#define SLK_AFTER_SUCCESS 0

/**
 * For slk_graph_depend: it must have ended without completing.
 */
#define SLK_AFTER_FAILURE 1

/**
 * For slk_graph_depend: it must have ended in any way.
 */
#define SLK_AFTER_END 2

/**
 * For slk_graph_depend: it must have started.
 */
#define SLK_AFTER_START 3

/**
 * For slk_plan_text: nodes, sockets, cores and ranks, for people.
 */
#define SLK_PLAN_MAP 0

/**
 * For slk_plan_text: a host file for MPICH's `mpiexec -f`.
 */
#define SLK_PLAN_HOST_FILE 1

/**
 * For slk_plan_text: a rank file for Open MPI's `mpirun --rankfile`.
 */
#define SLK_PLAN_RANK_FILE 2

/**
 * A timeout that never comes.
 */
#define SLK_FOREVER -1

/**
 * For slk_watcher_new: follow only the jobs given to slk_watcher_follow.
 */
#define SLK_NOBODY -1

/**
 * For slk_watcher_new: follow every job.
 */
#define SLK_EVERYBODY -2

/**
 * How a call went. Later versions may add values.
 */
typedef enum {
    /**
     * Success.
     */
    SLK_OK = 0,
    /**
     * An argument, option, script or id is wrong.
     */
    SLK_INVALID = 1,
    /**
     * The input is valid for Slurm, but slurmlink cannot honour it.
     */
    SLK_UNSUPPORTED = 2,
    /**
     * No usable libslurm was found, or it has stopped working.
     */
    SLK_LIBRARY = 3,
    /**
     * The configuration is missing or does not parse.
     */
    SLK_CONFIG = 4,
    /**
     * No credential could be made: munged is down.
     */
    SLK_AUTHENTICATION = 5,
    /**
     * No controller took the connection. Nothing was sent.
     */
    SLK_UNREACHABLE = 6,
    /**
     * The controller is full, rate-limiting or in standby. It did nothing.
     */
    SLK_BUSY = 7,
    /**
     * The request was sent and no reply came.
     */
    SLK_NO_REPLY = 8,
    /**
     * The controller refused the request.
     */
    SLK_REJECTED = 9,
    /**
     * The caller may not do this.
     */
    SLK_DENIED = 10,
    /**
     * The controller does not know the job.
     */
    SLK_NO_SUCH_JOB = 11,
    /**
     * A wait reached its timeout.
     */
    SLK_TIMED_OUT = 12,
    /**
     * A submission may or may not have made a job. Submitting again could make two.
     */
    SLK_OUTCOME_UNKNOWN = 13,
    /**
     * Ranks could not be started, or a node was lost.
     */
    SLK_LAUNCH = 14,
    /**
     * The operating system refused something.
     */
    SLK_SYSTEM = 15,
    /**
     * A fault in slurmlink itself.
     */
    SLK_INTERNAL = 16,
} slk_status;

/**
 * A job's state. Only SLK_COMPLETED is a success, whatever the exit code.
 */
typedef enum {
    /**
     * Slurm no longer knows the job, or never did.
     */
    SLK_UNKNOWN = 0,
    /**
     * Waiting to start, for the first time or after a requeue.
     */
    SLK_PENDING = 1,
    /**
     * It has nodes, which are being made ready.
     */
    SLK_CONFIGURING = 2,
    /**
     * Running.
     */
    SLK_RUNNING = 3,
    /**
     * Stopped, to be resumed.
     */
    SLK_SUSPENDED = 4,
    /**
     * Its processes are ending. Slurm may yet requeue it.
     */
    SLK_COMPLETING = 5,
    /**
     * Its script exited with 0.
     */
    SLK_COMPLETED = 6,
    /**
     * Its script exited with another code, was killed by a signal, or could not be started.
     */
    SLK_FAILED = 7,
    /**
     * Someone cancelled it.
     */
    SLK_CANCELLED = 8,
    /**
     * It reached its time limit.
     */
    SLK_TIMEOUT = 9,
    /**
     * It was killed for using too much memory.
     */
    SLK_OUT_OF_MEMORY = 10,
    /**
     * One of its nodes failed.
     */
    SLK_NODE_FAIL = 11,
    /**
     * It was ended to make room for another job.
     */
    SLK_PREEMPTED = 12,
    /**
     * One of its nodes did not boot.
     */
    SLK_BOOT_FAIL = 13,
    /**
     * It could not end by its deadline.
     */
    SLK_DEADLINE = 14,
} slk_state;

/**
 * How much a log line matters.
 */
typedef enum {
    /**
     * Something failed.
     */
    SLK_LOG_ERROR = 1,
    /**
     * Something that the user should read, such as an ignored directive or a site's message.
     */
    SLK_LOG_WARNING = 2,
    /**
     * Something of note.
     */
    SLK_LOG_INFO = 3,
    /**
     * Retries and other details.
     */
    SLK_LOG_DEBUG = 4,
} slk_log_level;

/**
 * What happened to a job.
 */
typedef enum {
    /**
     * The watcher was away for longer than Slurm remembers jobs; events may have been missed.
     */
    SLK_EVENT_GAP = 0,
    /**
     * It entered the queue.
     */
    SLK_EVENT_SUBMITTED = 1,
    /**
     * It started.
     */
    SLK_EVENT_STARTED = 2,
    /**
     * It was suspended.
     */
    SLK_EVENT_SUSPENDED = 3,
    /**
     * It was resumed.
     */
    SLK_EVENT_RESUMED = 4,
    /**
     * It went back to the queue. That is not an end.
     */
    SLK_EVENT_REQUEUED = 5,
    /**
     * Its dependency can never be met.
     */
    SLK_EVENT_STUCK = 6,
    /**
     * It ended, or has been forgotten and is SLK_UNKNOWN.
     */
    SLK_EVENT_ENDED = 7,
} slk_event_kind;

/**
 * A way to the Slurm controller. It holds no connection.
 */
typedef struct slk_client slk_client;

/**
 * One event.
 */
typedef struct slk_event slk_event;

/**
 * Named steps, each a job, and which must wait for which.
 */
typedef struct slk_graph slk_graph;

/**
 * One job, array task or heterogeneous component, as Slurm reported it at one moment.
 */
typedef struct slk_job slk_job;

/**
 * A list of jobs.
 */
typedef struct slk_job_list slk_job_list;

/**
 * The node and CPUs of each rank of a launch in the allocation that the process is inside.
 */
typedef struct slk_plan slk_plan;

/**
 * How a call went for each of many jobs.
 */
typedef struct slk_results slk_results;

/**
 * A batch job to submit: a script or a command, and sbatch's options for it. It can be submitted
 * any number of times.
 */
typedef struct slk_spec slk_spec;

/**
 * Rows with named columns, as they were at one moment. Later versions may add columns.
 */
typedef struct slk_table slk_table;

/**
 * Follows any number of jobs, in a number of requests that does not grow with them. It asks the
 * controller only inside its calls. Jobs that the process submits while one exists wake it when
 * they end. One thread at a time may use it.
 */
typedef struct slk_watcher slk_watcher;

/**
 * How to open a client. Zero all of it, set `size`, then set what you need.
 */
typedef struct {
    /**
     * sizeof(slk_client_options), so that the struct can grow.
     */
    size_t size;
    /**
     * The slurm.conf to use. NULL is SLURM_CONF, or else wherever libslurm looks.
     */
    const char *config;
    /**
     * The libslurm to load. NULL is SLURMLINK_LIBSLURM, or else the installed Slurm's.
     */
    const char *library;
    /**
     * How long one call may take, retries included. With 0, a busy controller is tried for 60 s
     * and one that cannot be reached for 3 s.
     */
    int64_t deadline_ms;
} slk_client_options;

/**
 * Names a job. It is a plain value: copy it and keep it. Make one with slk_job_id_from_number or
 * slk_job_id_parse, not by zeroing, because 0 is an array index.
 */
typedef struct {
    /**
     * Slurm's number for the job.
     */
    uint32_t number;
    /**
     * The index of one array task, or SLK_WHOLE.
     */
    uint32_t array_task;
    /**
     * The offset of one heterogeneous component, or SLK_WHOLE.
     */
    uint32_t het_offset;
    /**
     * Zero.
     */
    uint32_t flags;
    /**
     * Tells this job from a later one with the same number, and survives a requeue. With 0, the
     * id means whichever job has the number now.
     */
    uint64_t token;
    /**
     * The job's cluster; "" for the client's own.
     */
    char cluster[64];
    /**
     * Zero.
     */
    uint64_t reserved[5];
} slk_job_id;

/**
 * Which jobs to list. Zero all of it, set `size`, then set what you need. NULL allows any.
 */
typedef struct {
    /**
     * sizeof(slk_job_filter), so that the struct can grow.
     */
    size_t size;
    /**
     * Names or numbers, with commas between.
     */
    const char *users;
    /**
     * Such as "PENDING,RUNNING".
     */
    const char *states;
    /**
     * With commas between.
     */
    const char *partitions;
    /**
     * One job name.
     */
    const char *name;
} slk_job_filter;

/**
 * A reservation to make. Zero all of it, set `size`, then set what you need.
 */
typedef struct {
    /**
     * sizeof(slk_reservation_options), so that the struct can grow.
     */
    size_t size;
    /**
     * NULL lets Slurm choose.
     */
    const char *name;
    /**
     * 0 is now.
     */
    int64_t start_time;
    /**
     * When it ends.
     */
    int64_t end_time;
    /**
     * A host list; or else give node_count.
     */
    const char *nodes;
    /**
     * How many nodes.
     */
    int64_t node_count;
    /**
     * The partition that they come from.
     */
    const char *partition;
    /**
     * Who may use it, with commas between.
     */
    const char *users;
    /**
     * Which accounts may use it.
     */
    const char *accounts;
} slk_reservation_options;

/**
 * Takes one line, which is valid only during the call. It may be called from any thread that uses
 * slurmlink, from several at once, and must not itself call slurmlink.
 */
typedef void (*slk_log_callback)(slk_log_level level, const char *line, void *context);

/**
 * How slk_submit_many goes about it. Zero all of it, set `size`, then set what you need.
 */
typedef struct {
    /**
     * sizeof(slk_bulk_options), so that the struct can grow.
     */
    size_t size;
    /**
     * With a key, a repeat submits only the jobs that Slurm does not have, and none runs twice.
     */
    const char *key;
    /**
     * If not 0, jobs that ask for the same resources travel as job arrays, and get tasks' ids.
     */
    int64_t fold;
} slk_bulk_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Opens a client; `options` may be NULL. Nothing is sent yet. A process has one libslurm and one
 * configuration, so naming another than the first client's is SLK_CONFIG.
 */
slk_status slk_client_open(const slk_client_options *options, slk_client **out);

/**
 * Opens a client for another cluster that shares this one's accounting.
 */
slk_status slk_client_for_cluster(slk_client *client, const char *name, slk_client **out);

/**
 * The version of the library in use, such as "0.1.0". Never freed.
 */
const char *slk_version(void);

/**
 * Releases a client, which no other thread may be using. Its jobs go on.
 */
void slk_client_free(slk_client *client);

/**
 * Submits a batch job, with the process's present environment and working directory. It never
 * makes two: see SLK_OUTCOME_UNKNOWN and slk_last_error_key.
 */
slk_status slk_submit(slk_client *client, const slk_spec *spec, slk_job_id *out);

/**
 * Gets one job; for a whole array or heterogeneous job, a summary that has completed only if
 * every part has. A job that Slurm does not know is not an error: its state is SLK_UNKNOWN.
 */
slk_status slk_query(slk_client *client, slk_job_id id, slk_job **out);

/**
 * Gets every job, array task and component that `ids` name, in their order, in a number of
 * requests that does not grow with `count`.
 */
slk_status slk_query_many(slk_client *client,
                          const slk_job_id *ids,
                          size_t count,
                          slk_job_list **out);

/**
 * Gets the jobs that the controller knows, in order of id. `filter` may be NULL, for all.
 */
slk_status slk_list_jobs(slk_client *client,
                         const slk_job_filter *filter,
                         slk_job_list **out);

/**
 * Cancels a job, a whole array or one task. A job that has already ended is left as it is.
 */
slk_status slk_cancel(slk_client *client, slk_job_id id);

/**
 * Waits until the job has ended or is stuck, and gets it as slk_query would; or returns
 * SLK_TIMED_OUT. SLK_OK means that the wait is over, not that the job succeeded: look at its state.
 * To learn of the end at once, set the spec's "wait" flag before submitting.
 */
slk_status slk_wait(slk_client *client, slk_job_id id, int64_t timeout_ms, slk_job **out);

/**
 * Like slk_wait, but returns as soon as the job has started.
 */
slk_status slk_wait_started(slk_client *client,
                            slk_job_id id,
                            int64_t timeout_ms,
                            slk_job **out);

/**
 * Waits until all of `ids` have ended, and gets them as slk_query_many would.
 */
slk_status slk_wait_all(slk_client *client,
                        const slk_job_id *ids,
                        size_t count,
                        int64_t timeout_ms,
                        slk_job_list **out);

/**
 * Gets every node. Columns: name, state, reason, cpus, cpus_in_use, sockets, cores_per_socket,
 * threads_per_core, memory_mib, features, gres, partitions.
 */
slk_status slk_nodes(slk_client *client, slk_table **out);

/**
 * Gets every partition. Columns: name, is_default, state, nodes, node_count, cpus,
 * max_time_minutes, default_time_minutes, min_nodes, max_nodes, max_cpus_per_node,
 * max_memory_per_node_mib, max_memory_per_cpu_mib, features, mpi, allowed_users, allowed_groups,
 * allowed_accounts.
 */
slk_status slk_queues(slk_client *client, slk_table **out);

/**
 * The same, with the columns running_jobs, pending_jobs and free_cores too. It lists every job to
 * count them.
 */
slk_status slk_queue_loads(slk_client *client, slk_table **out);

/**
 * Gets the queues that would take the job, as slk_queues does, with the default one first.
 */
slk_status slk_matching_queues(slk_client *client, const slk_spec *spec, slk_table **out);

/**
 * Gets a job's running steps. Columns: job, step, name, nodes, tasks, start_time.
 */
slk_status slk_steps(slk_client *client, slk_job_id id, slk_table **out);

/**
 * Gets every pool of licences. Columns: name, total, in_use, free.
 */
slk_status slk_licenses(slk_client *client, slk_table **out);

/**
 * Gets every reservation. Columns: name, start_time, end_time, nodes, node_count, partition, users,
 * accounts.
 */
slk_status slk_reservations(slk_client *client, slk_table **out);

/**
 * Makes a reservation, and gets one row with the column name. For any but an operator it is
 * SLK_DENIED.
 */
slk_status slk_create_reservation(slk_client *client,
                                  const slk_reservation_options *options,
                                  slk_table **out);

/**
 * Deletes a reservation. For any but an operator it is SLK_DENIED.
 */
slk_status slk_delete_reservation(slk_client *client, const char *name);

/**
 * Checks a job as the controller would, submits nothing, and gets one row that says how it would
 * start. Columns: start_time, nodes, partition, cpus.
 */
slk_status slk_estimate(slk_client *client, const slk_spec *spec, slk_table **out);

/**
 * Keeps a pending job, a whole array or one task from starting.
 */
slk_status slk_hold(slk_client *client, slk_job_id id);

/**
 * Undoes a hold.
 */
slk_status slk_release(slk_client *client, slk_job_id id);

/**
 * Puts a job back in the queue; held, if `hold` is not 0.
 */
slk_status slk_requeue(slk_client *client, slk_job_id id, int32_t hold);

/**
 * Sends a signal to a job's tasks; or to its script alone, if `to_script` is not 0.
 */
slk_status slk_signal(slk_client *client, slk_job_id id, int32_t signal, int32_t to_script);

/**
 * Stops a running job's processes. For any but an operator it is SLK_DENIED.
 */
slk_status slk_suspend(slk_client *client, slk_job_id id);

/**
 * Undoes a suspension.
 */
slk_status slk_resume(slk_client *client, slk_job_id id);

/**
 * Changes a job's "time", "priority", "nice", "partition", "job-name", "comment", "dependency" or
 * "mail-user", to a value as sbatch takes it.
 */
slk_status slk_update(slk_client *client,
                      slk_job_id id,
                      const char *option,
                      const char *value);

/**
 * Cancels each of `ids`. SLK_OK means that there is a result for each. If the controller fails,
 * so does the call, and some may have been cancelled.
 */
slk_status slk_cancel_many(slk_client *client,
                           const slk_job_id *ids,
                           size_t count,
                           slk_results **out);

/**
 * Holds each of `ids`, with results as slk_cancel_many gives them.
 */
slk_status slk_hold_many(slk_client *client,
                         const slk_job_id *ids,
                         size_t count,
                         slk_results **out);

/**
 * Releases each of `ids`, with results as slk_cancel_many gives them.
 */
slk_status slk_release_many(slk_client *client,
                            const slk_job_id *ids,
                            size_t count,
                            slk_results **out);

/**
 * Changes each of `ids` as slk_update does, with results as slk_cancel_many gives them.
 */
slk_status slk_update_many(slk_client *client,
                           const slk_job_id *ids,
                           size_t count,
                           const char *option,
                           const char *value,
                           slk_results **out);

/**
 * Gets the nodes of the job that this process is inside, in Slurm's order, with no request.
 * Columns: name, tasks, cpus. Outside a job it is SLK_INVALID.
 */
slk_status slk_allocation(slk_table **out);

/**
 * Gets the seconds until the job that this process is inside reaches its time limit, or
 * SLK_FOREVER. Each call is one request, so call it from one rank. Outside a job it is SLK_INVALID.
 */
slk_status slk_time_left(slk_client *client, int64_t *out);

/**
 * Does what `slurmlink run` does with these `count` words, on this process's standard streams, and
 * gets its exit status. A rank's failure is not the call's: its cause goes to the log callback.
 * slurmlink-agent must be on PATH.
 */
slk_status slk_run(const char *const *arguments, size_t count, int32_t *out);

/**
 * The same for `slurmlink pack`.
 */
slk_status slk_pack(const char *const *arguments, size_t count, int32_t *out);

/**
 * Slurm's name for an slk_state, such as "RUNNING"; "UNKNOWN" for any other number. Never freed.
 */
const char *slk_state_name(int32_t state);

/**
 * The job's id.
 */
slk_job_id slk_job_get_id(const slk_job *job);

/**
 * Its state.
 */
slk_state slk_job_state(const slk_job *job);

/**
 * Whether there is nothing more to wait for. That includes SLK_UNKNOWN.
 */
bool slk_job_is_final(const slk_job *job);

/**
 * Whether it is pending on a dependency that can never be met.
 */
bool slk_job_is_stuck(const slk_job *job);

/**
 * What its script exited with, or -1 if it has not ended by exiting.
 */
int32_t slk_job_exit_code(const slk_job *job);

/**
 * The signal that killed its script, or 0.
 */
int32_t slk_job_signal(const slk_job *job);

/**
 * Its owner's user id, or -1.
 */
int64_t slk_job_user_id(const slk_job *job);

/**
 * How many nodes it has or asks for.
 */
uint32_t slk_job_node_count(const slk_job *job);

/**
 * How many times it has been requeued.
 */
uint32_t slk_job_restarts(const slk_job *job);

/**
 * Its time limit in minutes, or -1 if it has none.
 */
int64_t slk_job_time_limit(const slk_job *job);

/**
 * When it was submitted or last requeued, or 0.
 */
int64_t slk_job_submit_time(const slk_job *job);

/**
 * When it started, or 0.
 */
int64_t slk_job_start_time(const slk_job *job);

/**
 * When it ended, or 0.
 */
int64_t slk_job_end_time(const slk_job *job);

/**
 * When the scheduler expects it to start, or 0.
 */
int64_t slk_job_expected_start(const slk_job *job);

/**
 * Its priority; 0 is a hold.
 */
int64_t slk_job_priority(const slk_job *job);

/**
 * What it still waits for, as Slurm shows it, or "".
 */
const char *slk_job_dependency(const slk_job *job);

/**
 * Its name.
 */
const char *slk_job_name(const slk_job *job);

/**
 * Its comment, or "".
 */
const char *slk_job_comment(const slk_job *job);

/**
 * Why it is pending or why it failed, in Slurm's words, or "".
 */
const char *slk_job_reason(const slk_job *job);

/**
 * Its partition.
 */
const char *slk_job_partition(const slk_job *job);

/**
 * Its nodes as a host list such as "n[1-3]", or "" until it starts.
 */
const char *slk_job_nodes(const slk_job *job);

/**
 * The directory that it starts in.
 */
const char *slk_job_directory(const slk_job *job);

/**
 * Releases a job. One borrowed from a list goes with the list.
 */
void slk_job_free(slk_job *job);

/**
 * How many jobs the list has.
 */
size_t slk_job_list_count(const slk_job_list *list);

/**
 * The job at `index`, counting from 0, or NULL past the end.
 */
const slk_job *slk_job_list_get(const slk_job_list *list, size_t index);

/**
 * Releases a list and its jobs.
 */
void slk_job_list_free(slk_job_list *list);

/**
 * The id of the whole job that now has `number`.
 */
slk_job_id slk_job_id_from_number(uint32_t number);

/**
 * Reads an id as Slurm writes it ("12", "12_3", "12+1") or as slk_job_id_format does.
 */
slk_status slk_job_id_parse(const char *text, slk_job_id *out);

/**
 * Writes the whole id, token included, as text to store: "12@5f3a9c01". With a token of 0 it is
 * Slurm's own form.
 */
slk_status slk_job_id_format(slk_job_id id, char *buffer, size_t size);

/**
 * Sends the diagnostics of slurmlink and libslurm to `callback`, for the whole process. NULL, the
 * default, drops them. Once this returns, the previous callback is no longer running.
 */
void slk_set_log_callback(slk_log_callback callback, void *context);

/**
 * Submits `count` jobs over a few connections, on threads that end before it returns. SLK_OK means
 * that there is a result for each, in their order; one that fails does not stop the others.
 * `options` may be NULL.
 */
slk_status slk_submit_many(slk_client *client,
                           const slk_spec *const *specs,
                           size_t count,
                           const slk_bulk_options *options,
                           slk_results **out);

/**
 * How many results there are.
 */
size_t slk_results_count(const slk_results *results);

/**
 * Gets the id of the job at `index`, counting from 0; or fails as a call for that job alone would
 * have, with slk_last_error and slk_last_error_key.
 */
slk_status slk_results_get(const slk_results *results, size_t index, slk_job_id *out);

/**
 * Releases results.
 */
void slk_results_free(slk_results *results);

/**
 * Makes a graph with no steps.
 */
slk_status slk_graph_new(slk_graph **out);

/**
 * Makes a graph from a TOML file such as `slurmlink graph` takes.
 */
slk_status slk_graph_from_file(const char *path, slk_graph **out);

/**
 * Adds a step with a copy of `spec`. A name that is taken is SLK_INVALID.
 */
slk_status slk_graph_add(slk_graph *graph, const char *name, const slk_spec *spec);

/**
 * Makes the step `name` wait for the step `earlier`, on one of the SLK_AFTER_ conditions. Both
 * must have been added.
 */
slk_status slk_graph_depend(slk_graph *graph,
                            const char *name,
                            int32_t condition,
                            const char *earlier);

/**
 * How many steps it has.
 */
size_t slk_graph_count(const slk_graph *graph);

/**
 * The name of the step at `index`, counting from 0 in the order of adding; "" past the end.
 */
const char *slk_graph_name(const slk_graph *graph, size_t index);

/**
 * Gets the graph in Graphviz's language, borrowed until the next call of this function. A cycle is
 * SLK_INVALID.
 */
slk_status slk_graph_to_dot(slk_graph *graph, const char **out);

/**
 * Releases a graph. Its jobs go on.
 */
void slk_graph_free(slk_graph *graph);

/**
 * Submits every step, and gets their ids in the graph's order. No step starts until all are in,
 * and after a refusal none is left. After SLK_OUTCOME_UNKNOWN or a crash some may be left held,
 * and a repeat with the same key finishes the graph. `key` may be NULL.
 */
slk_status slk_submit_graph(slk_client *client,
                            const slk_graph *graph,
                            const char *key,
                            slk_results **out);

/**
 * Plans a launch. `options` are `count` words as `slurmlink run` takes them, such as "--map-by",
 * "socket". It runs slurmlink-agent, which must be on PATH, on each node to learn its topology.
 */
slk_status slk_plan_new(const char *const *options, size_t count, slk_plan **out);

/**
 * How many ranks there are.
 */
size_t slk_plan_rank_count(const slk_plan *plan);

/**
 * The name of a rank's node, or "" past the last rank.
 */
const char *slk_plan_node(const slk_plan *plan, size_t rank);

/**
 * The system's number for the rank's CPU at `index`, counting from 0; -1 past its last.
 */
int32_t slk_plan_cpu(const slk_plan *plan, size_t rank, size_t index);

/**
 * The plan as text in one of the SLK_PLAN_ formats, or "" for any other number.
 */
const char *slk_plan_text(const slk_plan *plan, int32_t format);

/**
 * Releases a plan.
 */
void slk_plan_free(slk_plan *plan);

/**
 * Makes a spec with nothing set. Give it a command with the "wrap" option.
 */
slk_status slk_spec_new(slk_spec **out);

/**
 * Makes a spec from the `length` bytes of a batch script, with its directives.
 */
slk_status slk_spec_from_script(const char *text, size_t length, slk_spec **out);

/**
 * Makes a spec from the batch script in the file `path`, which is read now.
 */
slk_status slk_spec_from_file(const char *path, slk_spec **out);

/**
 * Makes the spec that `count` arguments of sbatch would: options, then a script and its arguments.
 * As with sbatch, with neither a script nor --wrap it reads standard input.
 */
slk_status slk_spec_from_args(const char *const *arguments, size_t count, slk_spec **out);

/**
 * Makes a spec that runs `program`, with no shell between its arguments and it.
 */
slk_status slk_spec_from_program(const char *program, slk_spec **out);

/**
 * Makes a spec that is like another, to be changed on its own.
 */
slk_status slk_spec_copy(const slk_spec *spec, slk_spec **out);

/**
 * Sets an option by sbatch's long name, such as "ntasks"; `value` is NULL for a flag. It overrides
 * SBATCH_* variables and the script. After an error the spec is as it was.
 *
 * slurmlink adds five. With "key", repeating the submission from any process gives the first job.
 * "retry-for" is this spec's deadline, in seconds. "skip-cli-filter" submits at a site whose
 * cli_filter would have run inside sbatch. "job-type" is "single", or "multiple" or "mpi" to have
 * the launcher run the job once for each task; "mpi-flavour" then names one of the site's MPIs.
 */
slk_status slk_spec_set(slk_spec *spec, const char *option, const char *value);

/**
 * Adds an argument for the script.
 */
slk_status slk_spec_add_argument(slk_spec *spec, const char *argument);

/**
 * Gives the job an environment variable, whatever "export" says.
 */
slk_status slk_spec_set_variable(slk_spec *spec, const char *name, const char *value);

/**
 * Makes the job heterogeneous: options that are set from now on are for a further component.
 */
slk_status slk_spec_add_component(slk_spec *spec);

/**
 * Submits as if `variables` were the process's environment: "NAME=value" strings, then NULL.
 */
slk_status slk_spec_set_environment(slk_spec *spec, const char *const *variables);

/**
 * Submits as if `directory` were the process's working directory.
 */
slk_status slk_spec_set_submit_directory(slk_spec *spec, const char *directory);

/**
 * Releases a spec.
 */
void slk_spec_free(slk_spec *spec);

/**
 * This thread's last failure in words, or "" if it has had none. Valid until its next failure.
 */
const char *slk_last_error(void);

/**
 * Whether repeating this thread's last failed call later is safe and may succeed.
 */
bool slk_last_error_is_retryable(void);

/**
 * After a submission's SLK_OUTCOME_UNKNOWN, the key that settles it: set it as the spec's "key"
 * and submit again, to get the job or else make it. Otherwise NULL. Valid as slk_last_error is.
 */
const char *slk_last_error_key(void);

/**
 * How many rows it has.
 */
size_t slk_table_count(const slk_table *table);

/**
 * Gets any column of the row at `index`, counting from 0, as text that is borrowed from the table.
 * A list has commas between its items, and what is absent is "".
 */
slk_status slk_table_text(const slk_table *table,
                          size_t index,
                          const char *column,
                          const char **out);

/**
 * Gets a number, a moment, or 0 or 1 for a flag; -1 if it is absent, as a limit may be. A column of
 * text is SLK_INVALID.
 */
slk_status slk_table_number(const slk_table *table, size_t index, const char *column, int64_t *out);

/**
 * Releases a table.
 */
void slk_table_free(slk_table *table);

/**
 * Makes a watcher of all the jobs of `user`: a user id, SLK_NOBODY or SLK_EVERYBODY. It may
 * outlive the client.
 */
slk_status slk_watcher_new(slk_client *client, int64_t user, slk_watcher **out);

/**
 * Makes a watcher that goes on from what slk_watcher_cursor gave, with no event lost or repeated.
 */
slk_status slk_watcher_resume(slk_client *client, const char *cursor, slk_watcher **out);

/**
 * Follows a job, or every part of an array or heterogeneous job, until it has ended.
 */
slk_status slk_watcher_follow(slk_watcher *watcher, slk_job_id id);

/**
 * Gets the next event, or returns SLK_TIMED_OUT; at once, if slk_watcher_is_done. While the
 * controller does not answer it goes on waiting.
 */
slk_status slk_watcher_next(slk_watcher *watcher, int64_t timeout_ms, slk_event **out);

/**
 * Gets the next job to end or to get stuck, passing over other events; otherwise as slk_watcher_next.
 */
slk_status slk_watcher_wait_any(slk_watcher *watcher,
                                int64_t timeout_ms,
                                slk_job **out);

/**
 * Waits until slk_watcher_is_settled or the timeout, and gets the jobs that ended or got stuck
 * meanwhile.
 */
slk_status slk_watcher_wait_all(slk_watcher *watcher, int64_t timeout_ms, slk_job_list **out);

/**
 * Whether every event has been handed out and no job is left to follow.
 */
bool slk_watcher_is_done(const slk_watcher *watcher);

/**
 * Whether every job that it knows of has been reported as ended or stuck.
 */
bool slk_watcher_is_settled(const slk_watcher *watcher);

/**
 * A descriptor for poll(), readable while slk_watcher_next has something to do; call that with a
 * timeout of 0 until it times out. Do not read or close the descriptor. -1 for NULL.
 */
int32_t slk_watcher_descriptor(const slk_watcher *watcher);

/**
 * The watcher's place, just after the last event that it handed out, as text to store. Valid until
 * the next call of this function.
 */
const char *slk_watcher_cursor(slk_watcher *watcher);

/**
 * Releases a watcher.
 */
void slk_watcher_free(slk_watcher *watcher);

/**
 * What happened.
 */
slk_event_kind slk_event_get_kind(const slk_event *event);

/**
 * When, by Slurm's clock; where Slurm does not say, when it was noticed.
 */
int64_t slk_event_time(const slk_event *event);

/**
 * The job as it was when the event was noticed, which may be in a later state; NULL for a gap.
 */
const slk_job *slk_event_job(const slk_event *event);

/**
 * Releases an event and its job.
 */
void slk_event_free(slk_event *event);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SLURMLINK_H */
