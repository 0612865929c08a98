/* Settings files pass by allowlist, since any other key may hold a secret. */
#include <fnmatch.h>

#include "common/text/gitconfig.h"
#include "jbx-sandbox/reader/redact.h"

/* A word this long in a URL's path is taken for a token. */
#define URL_TOKEN_MIN 20

/* Patterns for fnmatch(3), in lower case. */
/* clang-format off */
static const char *const npm_keys[] = {
	"registry", "@*:registry", "scope", "tag", "access", "always-auth",
	"strict-ssl", "cafile", "offline", "prefer-*line", "provenance",
	"ignore-scripts", "ignore-dep-scripts", "ignore-pnpmfile",
	"foreground-scripts", "enable-pre-post-scripts", "script-shell",
	"before", "min*-release-age", "audit", "audit-level", "fund",
	"engine-strict", "use-node-version", "node-version", "omit", "include",
	"save", "save-*", "package-lock", "lockfile", "lockfile-version",
	"*frozen-lockfile", "shared-workspace-lockfile", "resolution-mode",
	"legacy-peer-deps", "strict-peer-dep*", "auto-install-peers",
	"dedupe-peer-dependents", "prefer-dedupe", "install-strategy",
	"install-links", "bin-links", "node-linker", "hoist", "shamefully-hoist",
	"*hoist-pattern", "virtual-store-dir", "package-import-method",
	"workspaces", "*-workspace-packages", "include-workspace-root",
	"ignore-workspace-root-check", "package-manager-strict",
	"manage-package-manager-versions", "verify-store-integrity",
	"git-tag-version", "tag-version-prefix", "loglevel", "progress",
	"update-notifier", "fetch-retries", "fetch-timeout", NULL
};

/* Subsections are left out of these. */
static const char *const git_keys[] = {
	"core.repositoryformatversion", "core.bare", "core.worktree",
	"core.filemode", "core.symlinks", "core.ignorecase", "core.abbrev",
	"core.precomposeunicode", "core.logallrefupdates", "core.autocrlf",
	"core.safecrlf", "core.eol", "core.whitespace", "core.quotepath",
	"core.commentchar", "core.hookspath", "core.sharedrepository",
	"core.sparsecheckout*", "core.compression", "extensions.*",
	"index.sparse", "index.version", "include.path", "includeif.path",
	"user.name", "user.email", "author.name", "author.email",
	"committer.name", "committer.email", "init.defaultbranch",
	"remote.url", "remote.pushurl", "remote.fetch", "remote.push",
	"remote.mirror", "remote.prune", "remote.tagopt", "remote.promisor",
	"remote.partialclonefilter", "remote.pushdefault", "remote.gh-resolved",
	"url.insteadof", "url.pushinsteadof", "branch.remote",
	"branch.pushremote", "branch.merge", "branch.rebase", "branch.autosetup*",
	"submodule.url", "submodule.active", "submodule.branch",
	"submodule.ignore", "submodule.recurse", "pull.rebase", "pull.ff",
	"push.default", "push.autosetupremote", "push.followtags", "fetch.prune*",
	"merge.ff", "merge.conflictstyle", "rebase.auto*", "rebase.updaterefs",
	"rerere.enabled", "diff.algorithm", "diff.renames", "blame.ignorerevsfile",
	"commit.template", "commit.cleanup", "status.showuntrackedfiles",
	"i18n.*encoding", "http.sslcainfo", "lfs.repositoryformatversion",
	"filter.required", "gc.auto", "gc.*expire*", "maintenance.auto", NULL
};
/* clang-format on */

static bool
is_listed(const char *const *patterns, const char *key)
{
	for (; *patterns != NULL; patterns++)
		if (fnmatch(*patterns, key, 0) == 0)
			return true;
	return false;
}

/* Where the host starts, given what follows a URL's "://". */
static const char *
skip_user(const char *rest)
{
	const char *host = rest;

	/* A password may hold a "/", but "/@" starts a package's scope. */
	for (const char *at = rest; (at = strchr(at, '@')) != NULL; at++)
		if (at[-1] != '/' ||
		    memchr(rest, ':', strcspn(rest, "/")) != NULL)
			host = at + 1;
	return host;
}

/* Append a value. A URL loses its user, its query and a token in its path. */
static void
put_without_credentials(struct buf *out, const char *value)
{
	const char *mark = strstr(value, "://");
	const char *user = mark != NULL ? mark + strlen("://") : value;
	const char *host = mark != NULL ? skip_user(user) : strrchr(value, '@');
	autobuf struct buf path = { 0 };
	size_t len;

	/* With no scheme, as in user:password@host:path. */
	if (mark == NULL) {
		if (host != NULL && memchr(value, ':', (size_t)(host - value)))
			value = host + 1;
		buf_add_str(out, value);
		return;
	}
	len = (size_t)(host - user);
	buf_add(out, value, (size_t)(user - value));
	if (mark - value >= 3 && memcmp(mark - 3, "ssh", 3) == 0 &&
	    memchr(user, ':', len) == NULL)
		buf_add(out, user, len);
	len = strcspn(host, "/?#");
	buf_add(out, host, len);
	buf_add(&path, host + len, strcspn(host + len, "?#"));
	redact_random_words(&path, URL_TOKEN_MIN);
	buf_add_span(out, buf_span(&path));
}

/* Cut the blanks and quotes from both ends. */
static char *
trim(char *text)
{
	static const char around[] = " \t\r\n\"'";
	size_t len;

	text += strspn(text, around);
	for (len = strlen(text); len > 0 && strchr(around, text[len - 1]);)
		text[--len] = '\0';
	return text;
}

/* As npm reads it: a line is a setting, and no value goes on to the next. */
void
redact_npmrc(struct buf *out, struct span text)
{
	autofree char *copy = xstrndup((const char *)text.data, text.len);

	for (char *rest = copy; rest != NULL;) {
		char *value = strsep(&rest, "\r\n");
		autofree char *key = NULL;
		const char *name;

		value[strcspn(value, "#;")] = '\0';
		name = trim(strsep(&value, "="));
		if (name[0] == '[')
			break; /* what is in a section sets nothing */
		key = xstrndup(name, strcspn(name, "["));
		if (strpbrk(name, " \t/") != NULL || !is_listed(npm_keys, key))
			continue;
		buf_add_str(out, name);
		if (value != NULL) {
			buf_add_str(out, "=");
			put_without_credentials(out, trim(value));
		}
		buf_add_str(out, "\n");
	}
}

/* A command may have a secret in it, so of the filters only git-lfs passes. */
static bool
is_allowed(struct gitconfig *config)
{
	static const char *const lfs_commands[] = { "git-lfs clean -- %f",
		"git-lfs smudge -- %f", "git-lfs filter-process", NULL };
	autofree char *key = xasprintf(
	    "%s.%s", buf_cstr(&config->section), buf_cstr(&config->key));

	/* This condition has a URL in it. */
	if (strncmp(buf_cstr(&config->subsection), "hasconfig:", 10) == 0)
		return false;
	return is_listed(git_keys, key) ||
	    (strncmp(key, "filter.", strlen("filter.")) == 0 &&
		is_listed(lfs_commands, buf_cstr(&config->value)));
}

void
redact_gitconfig(struct buf *out, struct span text, bool compact)
{
	autogitconfig struct gitconfig config = gitconfig_over(text);
	autobuf struct buf open_section = { 0 };

	/* A long section's name is looked at again for each of its settings. */
	while (gitconfig_next(&config) &&
	    config.section.len + config.subsection.len <= KIB(1)) {
		autobuf struct buf subsection = { 0 };
		autobuf struct buf section = { 0 };
		autobuf struct buf value = { 0 };

		if (!is_allowed(&config))
			continue;
		put_without_credentials(
		    &subsection, buf_cstr(&config.subsection));
		gitconfig_put_section(
		    &section, buf_cstr(&config.section), buf_cstr(&subsection));
		if (!span_equal(buf_span(&section), buf_span(&open_section))) {
			buf_add_span(out, buf_span(&section));
			buf_free(&open_section);
			open_section = buf_move(&section);
		}
		put_without_credentials(&value, buf_cstr(&config.value));
		buf_printf(
		    out, compact ? "%s=" : "\t%s = ", buf_cstr(&config.key));
		gitconfig_put_value(out, buf_cstr(&value));
	}
}
