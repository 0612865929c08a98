#include "jbx-monitor/judge/narrow.h"

static bool
refuse(struct error *error, const char *prefix, const char *flag)
{
	return fail(error,
	    "--%s%s would give the resumed session more than it had; "
	    "leave it out, or start a new session",
	    prefix, flag);
}

static bool
is_subset(const struct strlist *part, const struct strlist *whole)
{
	for (size_t i = 0; i < part->count; i++)
		if (!strlist_has(whole, part->items[i]))
			return false;
	return true;
}

/* No scope at all is the widest. */
static bool
narrow_scope(struct strlist *scope, const struct strlist *given)
{
	if (given->count == 0)
		return true;
	if (scope->count > 0 && !is_subset(given, scope))
		return false;
	strlist_free(scope);
	strlist_add_missing(scope, given);
	return true;
}

bool
narrow_rights(
    struct rights *rights, const struct options *flags, struct error *error)
{
	const struct rights *given = &flags->rights;

	if (flags->readonly)
		rights->mode = MODE_READ_ONLY;
	else if (flags->write && rights->mode == MODE_READ_ONLY)
		return refuse(error, "", "write");
	else if (flags->supervised && rights->mode == MODE_STANDARD)
		rights->mode = MODE_SUPERVISED;
	else if (flags->standard && !flags->supervised &&
	    rights->mode == MODE_SUPERVISED)
		return refuse(error, "", "standard");
	else if (flags->write && given->mode < rights->mode)
		rights->mode = given->mode;

	if (!narrow_scope(&rights->scope, &given->scope))
		return refuse(error, "", "scope");
	if (!narrow_scope(&rights->write_scope, &given->write_scope))
		return refuse(error, "", "write-scope");
	if (!is_subset(&given->allow, &rights->allow))
		return refuse(error, "", "allow");
	strlist_add_missing(&rights->exclude, &given->exclude);

	for (enum quota quota = 0; quota < QUOTA_COUNT; quota++) {
		if (!flags->limit_given[quota])
			continue;
		if (given->limits[quota] > rights->limits[quota])
			return refuse(error, "max-", quota_name(quota));
		rights->limits[quota] = given->limits[quota];
	}
	return true;
}
