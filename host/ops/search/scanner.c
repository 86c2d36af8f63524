#include "scanner.h"

#include "lists.h"
#include "scans.h"

void scanner_open(struct scanner *scanner, const struct pass *pass) {
    const struct request *request = pass->request;
    struct job *job = request->job;
    *scanner = (struct scanner){.pass = pass, .scan = choose_scan(request, pass->count)};
    scanner->select = choose_select(request, scanner->scan, request->scoring.kernel, pass->count);
    scanner->lists = job_scratch(job, pass->places * sizeof(uint64_t));
    scanner->states = job_scratch(job, pass->count * sizeof *pass->states);
    job_send(job, scanner->states, pass->states, pass->count * sizeof *pass->states);
    if (scans_bytes(pass) && request->k) {
        scanner->leader_states = job_scratch(job, pass->count * sizeof *pass->states);
        scanner->leaders = job_scratch(job, pass->count * leader_room(pass) * sizeof(uint64_t));
    }
    if (pass->members) {
        scanner->members = job_scratch(job, pass->count * sizeof *pass->members);
        job_send(job, scanner->members, pass->members, pass->count * sizeof *pass->members);
    }
    struct query_lines lines = {.queries = pass->queries,
                                .members = pass->members,
                                .members_on_device = scanner->members,
                                .count = pass->count,
                                .scoring = &request->scoring,
                                .are_small = scanner->scan->geometry.group == 1};
    struct share outer = job_enter_share(job, 0, 0, 1);
    if (job_ok(job))
        scanner->queries =
            coding_for(&request->facts->format)->code_queries(job, request->facts, &lines);
    job_leave_share(job, outer);
}

size_t used_chunks(const struct scanner *scanner) {
    const struct row_format *format = &scanner->pass->request->facts->format;
    return divide_up(coding_for(format)->line_bytes(format), CHUNK_BYTES);
}

void scanner_finish(struct scanner *scanner) {
    const struct pass *pass = scanner->pass;
    if (rescores_candidates(pass->request))
        rescore_candidates(scanner);
    if (pass->answers.buffer)
        publish(scanner);
    job_receive_later(pass->request->job, scanner->states, pass->results,
                      pass->count * sizeof *pass->results);
    feed_close(&scanner->feed);
}
