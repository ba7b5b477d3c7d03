/* Submits scripts and prints what happens to them, from a poll() loop. Started again after a
 * signal or a crash, it submits nothing twice and goes on where it was.
 *
 *     ./follower PLACE-FILE SCRIPT...
 */
#define _GNU_SOURCE
#include <poll.h>
#include <signal.h>
#include <slurmlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>

static void require(bool holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "follower: %s\n", otherwise);
        exit(2);
    }
}

static void check(slk_status status)
{
    require(status == SLK_OK, status == SLK_OK ? "" : slk_last_error());
}

/* The file is replaced in one step, so a crash leaves the old place or the new. */
static void save(slk_watcher *watcher, const char *path)
{
    char *draft;
    require(asprintf(&draft, "%s.new", path) > 0, "no memory");
    FILE *file = fopen(draft, "w");
    require(file && fputs(slk_watcher_cursor(watcher), file) >= 0 && !fclose(file) && !rename(draft, path),
            "cannot save its place");
    free(draft);
}

static slk_watcher *resume(slk_client *client, const char *path)
{
    slk_watcher *watcher = NULL;
    char *cursor = NULL;
    size_t size;
    FILE *file = fopen(path, "r");
    if (file) {
        require(getline(&cursor, &size, file) > 0 && !fclose(file), "cannot read its place");
        check(slk_watcher_resume(client, cursor, &watcher));
        free(cursor);
    }
    return watcher;
}

static slk_watcher *start(slk_client *client, const char *place, char **scripts)
{
    slk_watcher *watcher;
    check(slk_watcher_new(client, SLK_NOBODY, &watcher));
    for (char *key; *scripts; scripts++) {
        slk_spec *spec;
        slk_job_id id;
        check(slk_spec_from_file(*scripts, &spec));
        require(asprintf(&key, "%s %s", place, *scripts) > 0, "no memory");
        check(slk_spec_set(spec, "key", key)); /* after a crash here, a repeat gets the same job */
        check(slk_submit(client, spec, &id));
        check(slk_watcher_follow(watcher, id));
        slk_spec_free(spec);
        free(key);
    }
    save(watcher, place);
    return watcher;
}

int main(int argc, char **argv)
{
    slk_client *client;
    slk_event *event;
    sigset_t ending;

    require(argc > 2, "usage: follower PLACE-FILE SCRIPT...");
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    check(slk_client_open(NULL, &client));
    slk_watcher *watcher = resume(client, argv[1]);
    if (!watcher)
        watcher = start(client, argv[1], argv + 2);

    struct pollfd ready[] = {{slk_watcher_descriptor(watcher), POLLIN, 0}, {signalfd(-1, &ending, 0), POLLIN, 0}};
    while (!slk_watcher_is_done(watcher) && poll(ready, 2, -1) > 0 && !ready[1].revents) {
        slk_status status;
        while ((status = slk_watcher_next(watcher, 0, &event)) == SLK_OK) {
            const slk_job *job = slk_event_job(event);
            if (slk_event_get_kind(event) == SLK_EVENT_STARTED)
                printf("%s started\n", slk_job_name(job));
            if (slk_event_get_kind(event) == SLK_EVENT_ENDED)
                printf("%s is %s\n", slk_job_name(job), slk_state_name(slk_job_state(job)));
            slk_event_free(event);
        }
        check(status == SLK_TIMED_OUT ? SLK_OK : status);
        fflush(stdout);
        save(watcher, argv[1]);
    }
    slk_watcher_free(watcher);
    slk_client_free(client);
    return 0;
}
