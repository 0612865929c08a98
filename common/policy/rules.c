#include "common/policy/rules.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/policy/path.h"
#include "common/text/encoding.h"

/* How much of a rule an error repeats. */
#define SHOWN 200

static struct glob *
compile_builtin(const struct builtin_rule *rules)
{
	struct glob *glob = glob_new();
	struct error error;

	for (size_t i = 0; rules[i].glob != NULL; i++)
		if (!glob_add(
			glob, rules[i].glob, GLOB_ANY_CASE, i + 1, &error))
			fatal(
			    "built-in rule %s: %s", rules[i].glob, error.text);
	return glob;
}

struct policy *
policy_new(void)
{
	struct policy *policy = xcalloc(1, sizeof(*policy));

	policy->generation = 1;
	policy->names = compile_builtin(name_rules);
	policy->hazards = compile_builtin(hazard_rules);
	return policy;
}

void
policy_free(struct policy *policy)
{
	if (policy == NULL)
		return;
	glob_free(policy->names);
	glob_free(policy->hazards);
	glob_free(policy->scope.glob);
	glob_free(policy->write_scope.glob);
	glob_free(policy->exclude.glob);
	glob_free(policy->allow.glob);
	glob_free(policy->runs.glob);
	strmap_free(&policy->flagged);
	for (size_t i = 0; i < policy->ignore_count; i++) {
		free(policy->ignores[i].dir);
		ignore_free(policy->ignores[i].rules);
	}
	free(policy->ignores);
	strmap_free(&policy->ignore_dirs);
	free(policy);
}

static bool
is_root(const char *text)
{
	autofree char *clean = NULL;

	return text[0] == '.' && strstr(text, "..") == NULL &&
	    path_clean(text, NULL, &clean) == ST_OK && strcmp(clean, ".") == 0;
}

static bool
add_to_set(struct rule_set *set, const char *text, unsigned int flags,
    struct error *error)
{
	if (set->glob == NULL)
		set->glob = glob_new();
	if (!is_root(text))
		return glob_add(set->glob, text, flags, 1, error);
	if (flags & GLOB_ANY_CASE)
		return fail(error, "it would hide the whole project");
	set->everything = true;
	return true;
}

static bool
add_glob(struct rule_set *set, const char *text, unsigned int flags,
    struct error *error)
{
	/* Taken from the root, an absolute path would quietly match nothing. */
	if (text[0] == '/' || strncmp(text, "~/", 2) == 0)
		return fail(error,
		    "it is absolute; write it from the project's root, as in ./src");
	return add_to_set(set, text, flags | GLOB_BRACKET_NAMES, error);
}

/* "src/" is "src": a path is judged before anyone knows what is there. */
static bool
add_scope(struct rule_set *set, const char *text, struct error *error)
{
	autofree char *scope = xstrdup(text);
	size_t len = strlen(scope);

	if (strpbrk(scope, "*?") == NULL)
		while (len > 1 && scope[len - 1] == '/')
			scope[--len] = '\0';
	return add_glob(set, scope, GLOB_FROM_ROOT, error);
}

static bool
add_flagged(struct policy *policy, const char *path, enum reason reason)
{
	autoforms struct forms forms = { 0 };

	forms_add(&forms, span_of(path));
	strmap_put(&policy->flagged, buf_span(&forms.in[FORM_FOLDED]), reason);
	return true;
}

static bool
add_rule(struct policy *policy, enum rule_kind kind, const char *text,
    struct error *error)
{
	if (kind >= RULE_ALLOW_PATH && !path_is_clean(text))
		return fail(error, "it is not a path from the project's root");
	switch (kind) {
	case RULE_SCOPE:
		return add_scope(&policy->scope, text, error);
	case RULE_WRITE_SCOPE:
		return add_scope(&policy->write_scope, text, error);
	case RULE_EXCLUDE:
		return add_glob(&policy->exclude, text, GLOB_ANY_CASE, error);
	case RULE_ALLOW:
		return add_glob(&policy->allow, text, 0, error);
	case RULE_ALLOW_PATH:
		return add_to_set(&policy->allow, text, GLOB_LITERAL, error);
	case RULE_SECRET:
		return add_flagged(policy, text, REASON_SECRET);
	case RULE_SOVGUARD:
		return add_flagged(policy, text, REASON_SOVGUARD);
	case RULE_LINKED:
		return add_flagged(policy, text, REASON_LINKED);
	case RULE_RUNS:
		return add_to_set(
		    &policy->runs, text, GLOB_LITERAL | GLOB_ANY_CASE, error);
	default:
		return fail(error, "there is no such kind of rule");
	}
}

bool
policy_add(struct policy *policy, enum rule_kind kind, const char *text,
    struct error *error)
{
	struct error why;

	policy->generation++;
	return add_rule(policy, kind, text, &why) ||
	    fail(error, "cannot use \"%.*s\": %s", SHOWN, text, why.text);
}

/* The place for the rules of `dir`, empty if it has had none. */
static struct ignore_file *
ignore_slot(struct policy *policy, const char *dir)
{
	autoforms struct forms forms = { 0 };
	uint64_t latest = 0;
	struct span key;

	if (strcmp(dir, ".") != 0) {
		forms_add(&forms, span_of(dir));
		forms_add(&forms, span_of("/"));
	}
	key = buf_span(&forms.in[FORM_FOLDED]);
	strmap_get(&policy->ignore_dirs, key, &latest);
	for (size_t i = (size_t)latest; i > 0; i = policy->ignores[i - 1].twin)
		if (strcmp(policy->ignores[i - 1].dir, dir) == 0)
			return &policy->ignores[i - 1];

	policy->ignores = xgrow(policy->ignores, policy->ignore_count,
	    &policy->ignore_capacity, sizeof(*policy->ignores));
	policy->ignores[policy->ignore_count] =
	    (struct ignore_file){ xstrdup(dir), NULL, (size_t)latest };
	strmap_put(&policy->ignore_dirs, key, ++policy->ignore_count);
	return &policy->ignores[policy->ignore_count - 1];
}

bool
policy_add_ignore(struct policy *policy, const char *dir, struct span text,
    struct error *error)
{
	autobuf struct buf scratch = { 0 };
	const enum encoding encoding = encoding_detect(text);
	struct ignore_file *slot;
	struct ignore *rules;

	if (!path_is_clean(dir))
		return fail(error, "it is not in the project");
	if (text.len > LIMIT_IGNORE_FILE)
		return fail(error, "it is larger than %zu bytes; use wildcards",
		    LIMIT_IGNORE_FILE);
	if (encoding_note(text) != NULL)
		return fail(error, "%s; save it as UTF-8", encoding_note(text));
	rules =
	    ignore_parse(text_decode(&scratch, text, encoding), true, error);
	if (error->text[0] != '\0') {
		ignore_free(rules);
		return false;
	}
	slot = ignore_slot(policy, dir);
	ignore_free(slot->rules);
	slot->rules = rules;
	policy->generation++;
	return true;
}
