/* What bindgen reads, once for each release. */
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#define SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

/* bindgen cannot evaluate macros that hold casts or other macros; the compiler can. */
#define CONSTANT(type, name) static const type K_##name = name
CONSTANT(uint16_t, NO_VAL16);
CONSTANT(uint32_t, NO_VAL);
CONSTANT(uint32_t, INFINITE);
CONSTANT(uint64_t, MEM_PER_CPU);
CONSTANT(uint64_t, JOB_CPUS_SET);
CONSTANT(uint64_t, JOB_NTASKS_SET);
CONSTANT(uint16_t, SHOW_ALL);
CONSTANT(uint16_t, SHOW_LOCAL);
CONSTANT(uint32_t, SLURM_DIST_UNKNOWN);
CONSTANT(uint32_t, JOB_STATE_BASE);
CONSTANT(uint32_t, JOB_COMPLETING);
CONSTANT(uint32_t, JOB_CONFIGURING);
CONSTANT(uint32_t, JOB_REQUEUE);
CONSTANT(uint32_t, JOB_REQUEUE_HOLD);
CONSTANT(uint32_t, JOB_SPECIAL_EXIT);
CONSTANT(uint32_t, JOB_STAGE_OUT);
CONSTANT(uint32_t, NICE_OFFSET);
CONSTANT(uint16_t, KILL_FULL_JOB);
CONSTANT(uint16_t, KILL_JOB_BATCH);
CONSTANT(uint16_t, KILL_STEPS_ONLY);
CONSTANT(uint32_t, SLURMDB_JOB_FLAG_NOTSET);
/* Every record of a job, whenever it ran, without its steps. */
#define JOB_SEARCH (JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC)
CONSTANT(uint32_t, JOB_SEARCH);
CONSTANT(uint32_t, NODE_STATE_BASE);
CONSTANT(uint32_t, NODE_STATE_MIXED);
CONSTANT(uint32_t, SLURM_BATCH_SCRIPT);
CONSTANT(uint32_t, SLURM_EXTERN_CONT);
CONSTANT(uint32_t, SLURM_INTERACTIVE_STEP);

/* Exported by libslurm and missing from its public headers. None takes a private struct. */
extern slurm_conf_t slurm_conf;
#if SINCE(23, 2)
typedef list_t *any_list;
#else
typedef List any_list;
#endif
int slurm_addto_step_list(any_list steps, char *names);
time_t slurm_parse_time(const char *text, int in_the_past);
const char *slurm_node_state_string(uint32_t state);
void slurm_free_will_run_response_msg(will_run_response_msg_t *reply);
int64_t slurm_bit_size(const void *bitmap);
int slurm_bit_test(const void *bitmap, int64_t bit);
#if SINCE(24, 5)
const char *slurm_job_state_reason_string(uint32_t reason);
#else
const char *slurm_job_reason_string(uint32_t reason);
#endif
#if SINCE(24, 5)
void slurm_free_kill_jobs_response_msg(kill_jobs_resp_msg_t *reply);
#endif
#if SINCE(26, 5)
void slurm_xfree(void **block);
#endif
#if !SINCE(23, 2)
int slurm_auth_init(const char *type);
#endif
