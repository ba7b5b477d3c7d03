/* The rest of the C ABI: many jobs, graphs, changes, the cluster, and what a running job can ask. */
#include <slurmlink.h>

#include "check.h"
#include <time.h>
#include <unistd.h>

static slk_client *client;

static slk_spec *wrap(const char *option, const char *command)
{
    slk_spec *spec;
    const char *words[] = {option, "--wrap", command};
    OK(slk_spec_from_args(words, 3, &spec));
    return spec;
}

static int has(const slk_table *table, size_t row, const char *column, const char *wanted)
{
    const char *text;
    return slk_table_text(table, row, column, &text) == SLK_OK && !strcmp(text, wanted);
}

static void many_jobs_are_submitted_changed_listed_and_cancelled(void)
{
    slk_spec *held = wrap("-H", "true"), *bad = wrap("-pnowhere", "true");
    const slk_spec *specs[] = {held, bad, NULL, held};
    slk_bulk_options options = {sizeof options, "key \xff", 0};
    slk_job_id ids[2], again;
    slk_results *results;
    slk_job_list *jobs;
    OK(slk_submit_many(client, specs, 4, &options, &results));
    CHECK(slk_results_count(results) == 4);
    OK(slk_results_get(results, 0, &ids[0]));
    FAILS(slk_results_get(results, 1, &again), SLK_REJECTED, "partition");
    FAILS(slk_results_get(results, 2, &again), SLK_INVALID, "NULL");
    OK(slk_results_get(results, 3, &ids[1]));
    FAILS(slk_results_get(results, 4, &again), SLK_INVALID, "past the end");
    slk_results_free(results);
    OK(slk_submit_many(client, specs, 4, &options, &results));
    CHECK(!slk_results_get(results, 3, &again) && again.number == ids[1].number);
    slk_results_free(results);

    OK(slk_update(client, ids[1], "job-name", "renamed"));
    OK(slk_update(client, ids[1], "time", "1:30:00"));
    OK(slk_update(client, ids[1], "dependency", "singleton"));
    FAILS(slk_update(client, ids[1], "colour", "red"), SLK_INVALID, "colour");
    FAILS(slk_suspend(client, ids[1]), SLK_REJECTED, "pending");
    FAILS(slk_resume(client, ids[1]), SLK_REJECTED, "job");
    slk_job_filter filter = {sizeof filter, NULL, "pending,R", "work", "renamed"};
    OK(slk_list_jobs(client, &filter, &jobs));
    const slk_job *job = slk_job_list_get(jobs, 0);
    CHECK(slk_job_list_count(jobs) == 1 && slk_job_time_limit(job) == 90 && slk_job_priority(job) == 0);
    slk_job_list_free(jobs);
    filter.states = "dozing";
    FAILS(slk_list_jobs(client, &filter, &jobs), SLK_INVALID, "dozing");

    OK(slk_cancel_many(client, ids, 2, &results));
    OK(slk_results_get(results, 1, &again));
    slk_results_free(results);
    slk_spec_free(held);
    slk_spec_free(bad);
}

static void count_jobs(const char *name, const char *reason, size_t wanted)
{
    slk_job_filter filter = {sizeof filter, NULL, "pending", NULL, name};
    slk_job_list *jobs;
    size_t found = 0;
    OK(slk_list_jobs(client, &filter, &jobs));
    for (size_t i = 0; i < slk_job_list_count(jobs); i++)
        found += !strncmp(slk_job_reason(slk_job_list_get(jobs, i)), reason, strlen(reason));
    CHECK(found == wanted);
    slk_job_list_free(jobs);
}

static void only_the_second_failed(slk_results *results)
{
    slk_job_id id;
    OK(slk_results_get(results, 0, &id));
    FAILS(slk_results_get(results, 1, &id), SLK_NO_SUCH_JOB, "999999");
    OK(slk_results_get(results, 2, &id));
    slk_results_free(results);
}

static void many_jobs_are_changed_held_and_released_at_once(void)
{
    slk_spec *later = wrap("--begin=now+1day", "true");
    slk_job_id ids[3] = {[1] = slk_job_id_from_number(999999)};
    slk_results *results;
    OK(slk_submit(client, later, &ids[0]));
    OK(slk_submit(client, later, &ids[2]));
    FAILS(slk_update_many(client, ids, 3, "colour", "red", &results), SLK_INVALID, "colour");
    OK(slk_update_many(client, ids, 3, "job-name", "pair", &results));
    only_the_second_failed(results);
    OK(slk_hold_many(client, ids, 3, &results));
    only_the_second_failed(results);
    count_jobs("pair", "JobHeld", 2);
    OK(slk_release_many(client, ids, 3, &results));
    only_the_second_failed(results);
    count_jobs("pair", "JobHeld", 0);
    count_jobs("pair", "", 2);
    slk_spec_free(later);
}

static void a_graph_runs_a_job_that_asks_about_itself(const char *self)
{
    slk_spec *first = wrap("-n1", "echo true > commands"), *second = wrap("-t5", "exec \"$SELF\" inside");
    slk_graph *graph;
    slk_results *results;
    slk_job_id id;
    slk_job *job;
    const char *dot;
    OK(slk_spec_set(second, "nodes", "2"));
    OK(slk_spec_set_variable(second, "SELF", self));
    OK(slk_graph_new(&graph));
    OK(slk_graph_add(graph, "second", second));
    OK(slk_graph_add(graph, "first", first));
    FAILS(slk_graph_add(graph, "\xff", first), SLK_INVALID, "UTF-8");
    FAILS(slk_graph_depend(graph, "second", 99, "first"), SLK_INVALID, "SLK_AFTER_");
    OK(slk_graph_depend(graph, "second", SLK_AFTER_SUCCESS, "first"));
    CHECK(!slk_graph_to_dot(graph, &dot) && strstr(dot, "\"first\" -> \"second\""));
    CHECK(slk_graph_count(graph) == 2 && !strcmp(slk_graph_name(graph, 1), "first"));
    OK(slk_submit_graph(client, graph, NULL, &results));
    OK(slk_results_get(results, 0, &id));
    OK(slk_wait(client, id, 120000, &job));
    CHECK(slk_job_exit_code(job) == 42);
    slk_job_free(job);
    slk_results_free(results);
    slk_graph_free(graph);
    slk_spec_free(first);
    slk_spec_free(second);
}

static int inside_a_job(void)
{
    const char *ranks[] = {"sh", "-c", "exit $((SLURM_PROCID * 7))"}, *pack[] = {"commands"};
    slk_table *nodes;
    int64_t left;
    int32_t status;
    CHECK(!slk_time_left(client, &left) && 180 < left && left <= 300);
    OK(slk_allocation(&nodes));
    CHECK(slk_table_count(nodes) == 2 && has(nodes, 1, "tasks", "1"));
    CHECK(!slk_run(ranks, 3, &status) && status == 7);
    CHECK(!slk_pack(pack, 1, &status) && status == 0 && !access("commands.log", R_OK));
    return 42;
}

static void the_cluster_is_shown(void)
{
    slk_reservation_options wanted = {.size = sizeof wanted, .name = "r", .end_time = time(NULL) + 600, .nodes = "n4"};
    slk_spec *spec = wrap("-N2", "true");
    slk_table *table;
    int64_t number;
    OK(slk_nodes(client, &table));
    CHECK(slk_table_count(table) == 4 && has(table, 1, "features", "even"));
    CHECK(!slk_table_number(table, 0, "cpus", &number) && number == 4);
    FAILS(slk_table_number(table, 0, "name", &number), SLK_INVALID, "is text");
    FAILS(slk_table_number(table, 0, "cores", &number), SLK_INVALID, "cores_per_socket");
    slk_table_free(table);
    OK(slk_queues(client, &table));
    CHECK(has(table, 0, "name", "work") && !slk_table_number(table, 0, "max_time_minutes", &number) && number == -1);
    slk_table_free(table);
    CHECK(!slk_licenses(client, &table) && slk_table_count(table) == 0);
    slk_table_free(table);
    CHECK(!slk_estimate(client, spec, &table) && has(table, 0, "nodes", "n[1-2]"));
    slk_table_free(table);
    slk_spec_free(spec);

    wanted.users = "daemon,root";
    CHECK(!slk_create_reservation(client, &wanted, &table) && has(table, 0, "name", "r"));
    slk_table_free(table);
    CHECK(!slk_reservations(client, &table) && has(table, 0, "users", "daemon,root"));
    slk_table_free(table);
    OK(slk_delete_reservation(client, "r"));
    FAILS(slk_time_left(client, &number), SLK_INVALID, "SLURM_JOB_ID");
}

static void options_of_other_versions_are_read(void)
{
    struct {
        slk_client_options known;
        int64_t newer;
    } options = {{sizeof options, NULL, NULL, 0}, 0};
    slk_client *other;
    OK(slk_client_open(&options.known, &other));
    slk_client_free(other);
    options.newer = 1;
    FAILS(slk_client_open(&options.known, &other), SLK_UNSUPPORTED, "newer");
    options.known = (slk_client_options){offsetof(slk_client_options, library), NULL, "/unread", 0};
    OK(slk_client_open(&options.known, &other));
    slk_client_free(other);
    CHECK(sizeof(slk_job_id) == 128 && offsetof(slk_job_id, cluster) == 24);
}

int main(int argc, char **argv)
{
    OK(slk_client_open(NULL, &client));
    if (argc > 1)
        return inside_a_job();
    the_cluster_is_shown();
    many_jobs_are_submitted_changed_listed_and_cancelled();
    many_jobs_are_changed_held_and_released_at_once();
    a_graph_runs_a_job_that_asks_about_itself(argv[0]);
    options_of_other_versions_are_read();
    slk_client_free(client);
    puts("done");
    return 0;
}
