/* A host program that checks that slurmlink leaves it alone. */
#include <slurmlink.h>

#include "check.h"
#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static slk_client *client;
static slk_spec *held, *refused;
static slk_job_id known;
static volatile sig_atomic_t ticks, pipes;

static void count(int signal, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    *(signal == SIGALRM ? &ticks : &pipes) += 1;
}

static void one_of_each(int turn)
{
    slk_job *job;
    slk_job_id id;
    if (turn % 100 == 0) {
        OK(slk_submit(client, held, &id));
        OK(slk_cancel(client, id));
    } else if (turn % 100 == 1) {
        FAILS(slk_wait(client, known, 0, &job), SLK_TIMED_OUT, "");
    } else if (turn % 4 == 2) {
        FAILS(slk_submit(client, refused, &id), SLK_REJECTED, "nowhere");
    } else {
        OK(slk_query(client, turn % 4 ? known : slk_job_id_from_number(999999), &job));
        CHECK(slk_job_state(job) == (turn % 4 ? SLK_PENDING : SLK_UNKNOWN));
        slk_job_free(job);
    }
}

static void *call(void *calls)
{
    for (int turn = 0; turn < *(int *)calls; turn++)
        one_of_each(turn);
    return NULL;
}

static void call_from_threads(int threads, int each)
{
    pthread_t running[threads];
    for (int i = 0; i < threads; i++)
        OK(pthread_create(&running[i], NULL, call, &each));
    for (int i = 0; i < threads; i++)
        OK(pthread_join(running[i], NULL));
}

static void open_client(void)
{
    OK(slk_client_open(NULL, &client));
    const char script[] = "#!/bin/sh\n#SBATCH --hold\n #SBATCH --indented\n";
    OK(slk_spec_from_script(script, strlen(script), &held));
    OK(slk_spec_from_script(script, strlen(script), &refused));
    OK(slk_spec_set(refused, "partition", "nowhere"));
    OK(slk_submit(client, held, &known));
}

static void signals(void)
{
    const int watched[] = {SIGALRM, SIGPIPE};
    struct sigaction own = {.sa_sigaction = count, .sa_flags = SA_SIGINFO}, before[2], after;
    sigaddset(&own.sa_mask, SIGUSR1);
    for (int i = 0; i < 2; i++) {
        OK(sigaction(watched[i], &own, NULL));
        OK(sigaction(watched[i], NULL, &before[i]));
    }
    const struct itimerval every_millisecond = {{0, 1000}, {0, 1000}};
    OK(setitimer(ITIMER_REAL, &every_millisecond, NULL));
    open_client();
    call_from_threads(8, 300);
    /* The kernel prefers the main thread for a signal, so here the calls themselves are hit. */
    call(&(int){500});

    for (int i = 0; i < 2; i++) {
        OK(sigaction(watched[i], NULL, &after));
        CHECK(after.sa_sigaction == count && after.sa_flags == before[i].sa_flags);
        CHECK(sigismember(&after.sa_mask, SIGUSR1));
    }
    raise(SIGPIPE);
    CHECK(ticks > 100 && pipes == 1);
}

static long entries(const char *path)
{
    long found = 0;
    DIR *directory = opendir(path);
    while (readdir(directory))
        found++;
    closedir(directory);
    return found;
}

/* The kernel lists a thread for a moment after it has been joined. */
static void until_only_this_thread(void)
{
    for (int tries = 0; entries("/proc/self/task") > 3; tries++) {
        CHECK(tries < 10000);
        usleep(1000);
    }
}

static void flat(void)
{
    open_client();
    call_from_threads(4, 500);
    until_only_this_thread();
    long heap = mallinfo2().uordblks, files = entries("/proc/self/fd");
    call_from_threads(4, 25000);
    until_only_this_thread();
    heap = (long)mallinfo2().uordblks - heap;
    files = entries("/proc/self/fd") - files;
    printf("grew by %ld bytes and %ld descriptors\n", heap, files);
    CHECK(heap < 64 << 10 && files == 0);
}

static void hear(slk_log_level level, const char *line, void *heard)
{
    if (level == SLK_LOG_WARNING)
        strncat(heard, line, 200);
}

/* Opens `bad`, which must fail with `words`, and then `good`. */
static void configs(const char *bad, const char *words, const char *good)
{
    static char heard[4096];
    slk_client_options options = {.size = sizeof options, .config = bad};
    unsetenv("SLURM_CONF");
    for (int tries = 0; tries < 2; tries++)
        FAILS(slk_client_open(&options, &client), SLK_CONFIG, words);
    options.config = good;
    slk_set_log_callback(hear, heard);
    OK(slk_client_open(&options, &client));
    open_client();
    CHECK(!getenv("SLURM_CONF"));
    puts(heard);
}

int main(int argc, char **argv)
{
    if (argc == 4)
        configs(argv[1], argv[2], argv[3]);
    else
        strcmp(argv[1], "signals") ? flat() : signals();
    return 0;
}
