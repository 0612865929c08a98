#include "jbx-monitor/judge/misspelt.h"

#include <stdlib.h>

#include "common/policy/path.h"
#include "common/policy/spelling.h"

#define SPELLING_SHOWN 800 /* bytes, to fit in a note */

static char *
note_for(const char *path, const struct project *project)
{
	autobuf struct buf meant = { 0 };
	autofree char *clean = NULL;
	const char *fault = spelling_fault(
	    path, project != NULL ? getenv("HOME") : NULL, &meant);

	if (fault == NULL)
		return NULL;
	if (meant.len > 0 &&
	    project_relative(project, buf_cstr(&meant), &clean) == ST_OK &&
	    strlen(clean) <= SPELLING_SHOWN)
		return xasprintf("%s; write the path as %s", fault, clean);
	return xasprintf("%s; write the path from the project's root", fault);
}

char *
misspelt_note(const struct call *asked, const struct project *project)
{
	char *note = is_given(asked->destination) ?
	    note_for(asked->destination, project) :
	    NULL;

	return note != NULL || asked->path == NULL ?
	    note :
	    note_for(asked->path, project);
}

bool
misspelt_creates(const struct call *asked, const struct answer *survey)
{
	const bool move = asked->tool == TOOL_MOVE_FILE;
	const char *real = move ? survey->destination : survey->path;
	const char *added = real + strlen(real);
	autobuf struct buf meant = { 0 };
	autofree char *below = NULL;

	if (!move && survey->entries.len > 0)
		return false;
	for (uint64_t left = survey->new_parents + UINT64_C(1); added > real;
	     added--)
		if (added[-1] == '/' && --left == 0)
			break;

	/* Only the start of a whole path can be a "~", a quote or a URL. */
	below = xasprintf("./%s", added);
	return spelling_fault(added > real ? below :
		       move                ? asked->destination :
					     asked->path,
		   NULL, &meant) != NULL;
}
