/*
 * The reader's side of each tool. A handler serves job->call, fills in the
 * job's answer as common/protocol/codec.h describes it, and returns the status.
 */
#ifndef JBX_SANDBOX_READER_TOOLS_H
#define JBX_SANDBOX_READER_TOOLS_H

#include "jbx-sandbox/reader/job.h"
#include "jbx-sandbox/reader/resolve.h"

/* resolve(), with a note where the status alone would puzzle. */
must_check enum status job_resolve(
    struct job *job, const char *path, enum goal goal, struct place *place);

/* Resolve the call's path to a file or directory, and name it in the answer. */
must_check enum status locate(struct job *job, struct place *place);

/* read.c */
enum status serve_read_file(struct job *job);
enum status serve_get_file_info(struct job *job);

/* list.c */
enum status serve_list_directory(struct job *job);
enum status serve_directory_tree(struct job *job);
enum status serve_find_files(struct job *job);

/* search.c */
enum status serve_search_files(struct job *job);

/* survey.c */
enum status survey_write_file(struct job *job);
enum status survey_edit_file(struct job *job);
enum status survey_create_directory(struct job *job);
enum status survey_delete_file(struct job *job);
enum status survey_move_file(struct job *job);

/* Answer the job's call, whichever tool it is for. */
void serve_call(struct job *job);

#endif
