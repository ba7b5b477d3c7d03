/* Submits, queries, waits for and cancels jobs through the C ABI. */
#include <slurmlink.h>

#include "check.h"
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static slk_client *client;

static slk_job_id submit(const char *script)
{
    slk_spec *spec;
    slk_job_id id;
    OK(slk_spec_from_script(script, strlen(script), &spec));
    OK(slk_submit(client, spec, &id));
    slk_spec_free(spec);
    return id;
}

static void a_job_ends_with_its_exit_code(void)
{
    const char script[] = "#!/bin/sh\n#SBATCH -J lost\n[ \"$1 $V\" = 'a,$b \xff' ] && exit 3\nignored";
    slk_spec *spec;
    slk_job_id id;
    slk_job *job;
    OK(slk_spec_from_script(script, sizeof script - sizeof "ignored", &spec));
    OK(slk_spec_set(spec, "job-name", "kept"));
    OK(slk_spec_add_argument(spec, "a,$b"));
    OK(slk_spec_set_variable(spec, "V", "\xff"));
    OK(slk_submit(client, spec, &id));
    slk_spec_free(spec);
    OK(slk_wait(client, id, 60000, &job));
    CHECK(slk_job_state(job) == SLK_FAILED && slk_job_is_final(job));
    CHECK(slk_job_exit_code(job) == 3 && slk_job_signal(job) == 0);
    CHECK(!strcmp(slk_job_name(job), "kept") && slk_job_nodes(job)[0] == 'n');
    CHECK(0 < slk_job_submit_time(job) && slk_job_start_time(job) <= slk_job_end_time(job));
    slk_job_free(job);
}

static void a_job_is_held_released_and_signalled(void)
{
    slk_job_id id = submit("#!/bin/sh\n#SBATCH --begin=now+1day\n");
    slk_job *job;
    for (int held = 1; held >= 0; held--) {
        OK(held ? slk_hold(client, id) : slk_release(client, id));
        OK(slk_query(client, id, &job));
        CHECK((strncmp(slk_job_reason(job), "JobHeld", 7) == 0) == held);
        slk_job_free(job);
    }
    OK(slk_cancel(client, id));

    id = submit("#!/bin/sh\n: > running\nexec /bin/sleep 600\n");
    for (int tries = 0; access("running", F_OK); tries++)
        CHECK(tries < 6000 && !usleep(10000));
    FAILS(slk_signal(client, id, 0, 1), SLK_INVALID, "signal");
    OK(slk_signal(client, id, SIGUSR1, 1));
    OK(slk_wait(client, id, 60000, &job));
    CHECK(slk_job_signal(job) == SIGUSR1 && !remove("running"));
    slk_job_free(job);
    OK(slk_requeue(client, id, 1));
    OK(slk_query(client, id, &job));
    CHECK(slk_job_restarts(job) == 1 && !slk_job_is_final(job));
    slk_job_free(job);
    OK(slk_cancel(client, id));
}

static void a_held_job_is_cancelled_by_its_stored_id(void)
{
    char text[SLK_JOB_ID_TEXT_SIZE];
    slk_job_id id = submit("#!/bin/sh\n#SBATCH --hold\n"), stored;
    slk_job *job;
    OK(slk_job_id_format(id, text, sizeof text));
    FAILS(slk_job_id_format(id, text, 2), SLK_INVALID, "needs");
    OK(slk_job_id_parse(text, &stored));
    CHECK(id.token && !memcmp(&id, &stored, sizeof id));

    FAILS(slk_wait(client, id, 0, &job), SLK_TIMED_OUT, "timed out");
    CHECK(slk_last_error_is_retryable());
    stored.token ^= 1;
    FAILS(slk_cancel(client, stored), SLK_NO_SUCH_JOB, "no longer");
    OK(slk_query(client, id, &job));
    CHECK(slk_job_state(job) == SLK_PENDING && !strcmp(slk_job_reason(job), "JobHeldUser"));
    slk_job_free(job);

    OK(slk_cancel(client, id));
    OK(slk_wait(client, id, 60000, &job));
    CHECK(slk_job_state(job) == SLK_CANCELLED && slk_job_exit_code(job) == -1);
    slk_job_free(job);
}

enum { THREADS = 4, EACH = 10 };

static void *submit_some(void *ids)
{
    CHECK(!*slk_last_error());
    for (int i = 0; i < EACH; i++)
        ((slk_job_id *)ids)[i] = submit("#!/bin/sh\n#SBATCH --hold\n");
    return NULL;
}

static void threads_share_a_client(void)
{
    pthread_t threads[THREADS];
    slk_job_id ids[THREADS * EACH];
    slk_job_list *list;
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, submit_some, ids + i * EACH));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    OK(slk_query_many(client, ids, THREADS * EACH, &list));
    CHECK(slk_job_list_count(list) == THREADS * EACH && !slk_job_list_get(list, THREADS * EACH));
    for (int i = 0; i < THREADS * EACH; i++) {
        const slk_job *job = slk_job_list_get(list, i);
        CHECK(slk_job_get_id(job).token == ids[i].token && slk_job_state(job) == SLK_PENDING);
    }
    slk_job_list_free(list);
}

static void a_keyed_job_is_watched_across_a_restart(void)
{
    slk_spec *spec;
    slk_job_id id, again;
    slk_watcher *watcher, *resumed;
    slk_event *event;
    slk_job *job;
    OK(slk_watcher_new(client, SLK_NOBODY, &watcher));
    OK(slk_spec_new(&spec));
    OK(slk_spec_set(spec, "wrap", "true"));
    OK(slk_spec_set(spec, "key", "\xfe"));
    OK(slk_submit(client, spec, &id));
    OK(slk_submit(client, spec, &again));
    CHECK(!memcmp(&id, &again, sizeof id) && !slk_last_error_key());
    slk_spec_free(spec);

    OK(slk_watcher_follow(watcher, id));
    CHECK(poll(&(struct pollfd){.fd = slk_watcher_descriptor(watcher), .events = POLLIN}, 1, 60000) == 1);
    OK(slk_watcher_next(watcher, 60000, &event));
    CHECK(slk_event_get_kind(event) == SLK_EVENT_SUBMITTED);
    CHECK(slk_event_time(event) == slk_job_submit_time(slk_event_job(event)));
    slk_event_free(event);

    FAILS(slk_watcher_resume(client, "{}", &resumed), SLK_INVALID, "cursor");
    OK(slk_watcher_resume(client, slk_watcher_cursor(watcher), &resumed));
    slk_watcher_free(watcher);
    OK(slk_watcher_next(resumed, 60000, &event));
    CHECK(slk_event_get_kind(event) == SLK_EVENT_STARTED);
    slk_event_free(event);
    OK(slk_watcher_wait_any(resumed, 60000, &job));
    CHECK(slk_job_state(job) == SLK_COMPLETED && slk_watcher_is_done(resumed));
    slk_job_free(job);
    slk_watcher_free(resumed);
}

static void mistakes_are_errors(void)
{
    slk_client_options options = {0};
    slk_client *other;
    slk_spec *spec;
    slk_job_id id;
    FAILS(slk_client_open(&options, &other), SLK_INVALID, "size");
    options.size = sizeof options;
    options.config = "/dev/null";
    FAILS(slk_client_open(&options, &other), SLK_CONFIG, "already uses");

    FAILS(slk_spec_from_script("true", 4, &spec), SLK_INVALID, "#!");
    OK(slk_spec_new(&spec));
    FAILS(slk_submit(client, spec, &id), SLK_INVALID, "nothing to run");
    FAILS(slk_spec_set(spec, "memory", "1G"), SLK_INVALID, "no option --memory");
    FAILS(slk_spec_set(spec, "mem", NULL), SLK_INVALID, "needs a value");
    FAILS(slk_spec_set(NULL, "mem", "1G"), SLK_INVALID, "NULL");
    OK(slk_spec_set(spec, "wrap", "true"));
    FAILS(slk_submit(NULL, spec, &id), SLK_INVALID, "NULL");
    FAILS(slk_submit(client, spec, NULL), SLK_INVALID, "NULL");
    OK(slk_spec_set(spec, "partition", "nowhere"));
    FAILS(slk_submit(client, spec, &id), SLK_REJECTED, "nowhere");
    CHECK(!slk_last_error_is_retryable());
    slk_spec_free(spec);

    CHECK(!strcmp(slk_state_name(-7), "UNKNOWN") && slk_job_state(NULL) == SLK_UNKNOWN);
    slk_spec_free(NULL);
    slk_job_free(NULL);
    slk_job_list_free(NULL);
    slk_client_free(NULL);
}

int main(void)
{
    OK(slk_client_open(NULL, &client));
    a_job_ends_with_its_exit_code();
    a_held_job_is_cancelled_by_its_stored_id();
    a_job_is_held_released_and_signalled();
    threads_share_a_client();
    a_keyed_job_is_watched_across_a_restart();
    mistakes_are_errors();
    slk_client_free(client);
    puts("done");
    return 0;
}
