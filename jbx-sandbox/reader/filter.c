#include "jbx-sandbox/reader/filter.h"

#include <string.h>

#include "common/policy/glob.h"

enum status
filter_compile(struct filter *filter, struct job *job, const char *dir)
{
	struct error error;

	filter->prefix = strcmp(dir, ".") == 0 ? 0 : strlen(dir) + 1;
	if (job->call.glob[0] == '\0')
		return ST_OK;
	if ((filter->glob = glob_compile(
		 job->call.glob, GLOB_BRACKET_NAMES, &error)) == NULL)
		return job_fail(job, ST_BAD_PATTERN, "%s", error.text);
	return ST_OK;
}

void
filter_free(struct filter *filter)
{
	glob_free(filter->glob);
}

bool
filter_takes(const struct filter *filter, const char *path, bool directory)
{
	return filter->glob == NULL ||
	    glob_match(filter->glob, path + filter->prefix, directory) ||
	    (filter->prefix > 0 && glob_match(filter->glob, path, directory));
}

bool
filter_enters(const struct filter *filter, const char *dir)
{
	return filter->glob == NULL ||
	    glob_may_match_under(filter->glob, dir + filter->prefix) ||
	    (filter->prefix > 0 && glob_may_match_under(filter->glob, dir));
}
