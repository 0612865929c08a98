#include "common/policy/rules.h"

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/policy/path.h"

/* How much of a rule an error repeats. */
#define SHOWN 200

/* For compiling ignore files, in one turn. */
#define COMPILE_STEPS 2000000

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
	glob_free(policy->hide.glob);
	glob_free(policy->allow.glob);
	glob_free(policy->runs.glob);
	strlist_free(&policy->config);
	strmap_free(&policy->flagged);
	for (size_t i = 0; i < policy->ignore_count; i++)
		ignore_free(policy->ignores[i].rules);
	free(policy->ignores);
	strmap_free(&policy->ignore_slots);
	strmap_free(&policy->ignore_dirs);
	free(policy->judging);
	free(policy->compiling);
	policy_memo_free(policy->memo);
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
	if (reason == REASON_NONE)
		strmap_remove(
		    &policy->flagged, buf_span(&forms.in[FORM_FOLDED]));
	else
		strmap_put(
		    &policy->flagged, buf_span(&forms.in[FORM_FOLDED]), reason);
	return true;
}

static bool
add_config(struct policy *policy, const char *path)
{
	autoforms struct forms forms = { 0 };

	forms_add(&forms, span_of(path));
	strlist_add(&policy->config, buf_cstr(&forms.in[FORM_FOLDED]));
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
	case RULE_CLEAR:
		return add_flagged(policy, text, REASON_NONE);
	case RULE_HIDE:
		return add_to_set(
		    &policy->hide, text, GLOB_LITERAL | GLOB_ANY_CASE, error);
	case RULE_CONFIG:
		return add_config(policy, text);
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

/* Make an empty place for the rules of `dir`. */
static size_t
add_ignore_slot(struct policy *policy, const char *dir)
{
	autoforms struct forms forms = { 0 };
	const size_t slot = policy->ignore_count++;
	uint64_t latest = 0;
	struct span key;

	if (strcmp(dir, ".") != 0) {
		forms_add(&forms, span_of(dir));
		forms_add(&forms, span_of("/"));
	}
	key = buf_span(&forms.in[FORM_FOLDED]);
	strmap_get(&policy->ignore_dirs, key, &latest);
	strmap_put(&policy->ignore_dirs, key, slot + 1);
	strmap_put(&policy->ignore_slots, span_of(dir), slot);
	policy->ignores = xgrow(policy->ignores, slot, &policy->ignore_capacity,
	    sizeof(*policy->ignores));
	policy->ignores[slot] =
	    (struct ignore_file){ .earlier = (size_t)latest };
	return slot;
}

/* Go on with the ignore files that are not yet compiled. */
static void
compile_pending(struct policy *policy)
{
	for (; policy_is_compiling(policy); policy->ignores_compiled++) {
		struct ignore_file *file =
		    &policy->ignores[policy->ignores_compiled];
		struct error unused;

		policy->generation++;
		if (!ignore_compile(file->rules, policy->compiling, &unused))
			file->broken = true;
		if (!ignore_is_compiled(file->rules))
			return;
	}
}

bool
policy_add_ignore(struct policy *policy, const char *dir, struct span text,
    struct error *error)
{
	struct ignore *rules;
	uint64_t slot;
	const bool known =
	    strmap_get(&policy->ignore_slots, span_of(dir), &slot);

	if (!path_is_clean(dir))
		return fail(error, "it is not in the project");
	if (text.len > LIMIT_IGNORE_FILE)
		return fail(error, "it is larger than %zu bytes; use wildcards",
		    LIMIT_IGNORE_FILE);
	if (known && span_equal(text, ignore_text(policy->ignores[slot].rules)))
		return true;
	rules = ignore_new(text, true);
	if (!ignore_compile(rules, policy->compiling, error)) {
		ignore_free(rules);
		return false;
	}
	if (!known)
		slot = add_ignore_slot(policy, dir);
	ignore_free(policy->ignores[slot].rules);
	policy->ignores[slot].rules = rules;
	policy->ignores[slot].broken = false;
	policy->ignores_compiled = MIN(policy->ignores_compiled, (size_t)slot);
	compile_pending(policy);
	return true;
}

void
policy_start_turn(struct policy *policy)
{
	if (policy->judging == NULL) {
		policy->judging = xmalloc(sizeof(*policy->judging));
		policy->compiling = xmalloc(sizeof(*policy->compiling));
		policy->memo = policy_memo_new();
	}
	policy->judging->left = POLICY_TURN_STEPS;
	policy->compiling->left = COMPILE_STEPS;
	compile_pending(policy);
}

bool
policy_is_compiling(const struct policy *policy)
{
	return policy->ignores_compiled < policy->ignore_count;
}

bool
policy_ran_out(const struct policy *policy)
{
	return budget_ran_out(policy->judging);
}
