#include "jbx-sandbox/guard/filekind.h"

#include <string.h>

#include "jbx-sandbox/guard/words.h"

/* Lists of names and extensions. First, names with a misleading extension. */
static const char *const exceptions[] = { "cmakelists.txt",
	"npm-shrinkwrap.json", "package-lock.json", "packages.lock.json",
	"pnpm-lock.yaml", "requirements.txt", NULL };

static const char *const configuration[] = { ".bash_profile", ".bashrc", ".cfg",
	".cnf", ".conf", ".config", ".containerfile", ".dockerfile", ".env",
	".envrc", ".flaskenv", ".gitconfig", ".hcl", ".http", ".ini", ".json",
	".json5", ".jsonc", ".npmrc", ".plist", ".profile", ".properties",
	".pypirc", ".rest", ".s3cfg", ".service", ".tf", ".tfstate", ".tfvars",
	".toml", ".vars", ".xcconfig", ".xml", ".yaml", ".yarnrc", ".yml",
	".zprofile", ".zshenv", ".zshrc", "config", "credentials", "kubeconfig",
	"secrets", NULL };

static const char *const prose[] = { ".adoc", ".asciidoc", ".markdown", ".md",
	".mdx", ".org", ".pod", ".rdoc", ".rst", ".texi", ".textile", ".txt",
	"changelog", "changes", "contributing", "news", "readme", NULL };

static const char *const pages[] = { ".htm", ".html", ".xhtml", NULL };

static const char *const shells[] = { ".bash", ".bat", ".cmd", ".command",
	".csh", ".fish", ".ksh", ".ps1", ".sh", ".zsh", NULL };

static const char *const scripts[] = { ".exs", ".lua", ".mk", ".pl", ".py",
	".rb", ".tcl", ".vbs", NULL };

static const char *const c_like[] = { ".c", ".cc", ".cjs", ".cpp", ".cs",
	".cts", ".dart", ".go", ".h", ".hpp", ".ino", ".java", ".js", ".jsx",
	".kt", ".mjs", ".mts", ".php", ".rs", ".scala", ".swift", ".ts", ".tsx",
	NULL };

/* Stems that decide if the extension does not: "Dockerfile.api". */
static const char *const config_stems[] = { ".env", "containerfile",
	"dockerfile", "env", NULL };

/* Names that count only in capitals, since "install" is usually a script. */
static const char *const prose_stems[] = { "building", "changelog",
	"contributing", "faq", "hacking", "install", "readme", "upgrading",
	NULL };

/* In the name of source code or of its directory, these mean settings. */
static const char *const config_words[] = { "conf", "config", "configuration",
	"credentials", "env", "environment", "environments", "secret",
	"secrets", "settings", NULL };

/* Endings that leave a file the kind it was: "app.yml.bak", ".env.example". */
static const char *const transparent[] = { ".backup", ".bak", ".default",
	".dev", ".development", ".dist", ".example", ".in", ".local", ".old",
	".orig", ".prod", ".production", ".sample", ".save", ".staging", ".swo",
	".swp", ".template", ".test", ".tmp", NULL };

/* The first row to list a file's name or extension decides. */
static const struct {
	enum file_kind kind;
	const char *const *names;
} kinds[] = {
	{ KIND_OTHER, exceptions },
	{ KIND_CONFIG, configuration },
	{ KIND_PROSE, prose },
	{ KIND_PAGE, pages },
	{ KIND_SHELL, shells },
	{ KIND_SCRIPT, scripts },
	{ KIND_C_LIKE, c_like },
};

static bool
listed(const char *const *names, struct span name)
{
	for (; *names != NULL; names++) {
		size_t i = 0;

		while (i < name.len &&
		    ascii_fold(name.data[i]) == (uint8_t)(*names)[i])
			i++;
		if (i == name.len && (*names)[i] == '\0')
			return true;
	}
	return false;
}

/* From the last dot on; the whole name if it has none. */
static struct span
extension_of(struct span name)
{
	const uint8_t *dot = memrchr(name.data, '.', name.len);

	return dot == NULL ? name :
			     SPAN(dot, name.len - (size_t)(dot - name.data));
}

/* Editors keep "app.yml" as "app.yml~" and "#app.yml#". */
static struct span
without_backup_marks(struct span name)
{
	if (name.len > 0 && name.data[0] == '#')
		name = SPAN(name.data + 1, name.len - 1);
	while (name.len > 0 && strchr("~#", name.data[name.len - 1]) != NULL)
		name.len--;
	return name;
}

/* What follows the last slash. */
static struct span
last_component(struct span path)
{
	const uint8_t *slash = memrchr(path.data, '/', path.len);

	return slash == NULL ?
	    path :
	    SPAN(slash + 1, path.len - (size_t)(slash + 1 - path.data));
}

/* The part of `name` from `start` to the next dot, dash or underscore. */
static struct span
word_at(struct span name, size_t start)
{
	size_t end = start + 1;

	while (end < name.len && strchr(".-_", name.data[end]) == NULL)
		end++;
	return SPAN(name.data + start, end - start);
}

static bool
in_capitals(struct span word)
{
	for (size_t i = 0; i < word.len; i++)
		if (ascii_lower(word.data[i]))
			return false;
	return true;
}

static enum file_kind
kind_by_stem(struct span stem)
{
	if (listed(config_stems, stem))
		return KIND_CONFIG;
	return listed(prose_stems, stem) && in_capitals(stem) ? KIND_PROSE :
								KIND_OTHER;
}

enum file_kind
file_kind(const char *path)
{
	struct span name = without_backup_marks(last_component(span_of(path)));
	struct span extension = extension_of(name);

	while (listed(transparent, extension)) {
		name.len -= extension.len;
		extension = extension_of(name);
	}
	for (size_t i = 0; i < nitems(kinds); i++)
		if (listed(kinds[i].names, name) ||
		    listed(kinds[i].names, extension))
			return kinds[i].kind;
	return name.len > 0 ? kind_by_stem(word_at(name, 0)) : KIND_OTHER;
}

bool
file_is_pem(const char *path)
{
	static const char *const endings[] = { ".cer", ".crt", ".der", ".pem",
		NULL };

	return listed(endings, extension_of(last_component(span_of(path))));
}

static bool
is_config(const char *path, enum file_kind kind)
{
	const struct span name = last_component(span_of(path));
	const size_t before = strlen(path) - name.len;

	if (kind != KIND_SCRIPT && kind != KIND_C_LIKE)
		return kind == KIND_CONFIG;
	for (size_t i = 0; i < name.len; i += word_at(name, i).len + 1)
		if (listed(config_words, word_at(name, i)))
			return true;
	return before > 0 &&
	    listed(config_words, last_component(SPAN(path, before - 1)));
}

bool
file_is_config(const char *path)
{
	return is_config(path, file_kind(path));
}

/* Its values only show what an API's requests and replies look like. */
static bool
describes_api(struct span name)
{
	return ends_with_one_of(name, ".json .yaml .yml") &&
	    (has_name_part(name, "examples") ||
		longest_at(name, 0, "swagger. openapi.") > 0);
}

struct file_role
file_role(const char *path)
{
	/* Languages that file_kind() does not tell from any other file. */
	static const char more_source[] =
	    ".astro .cjsx .clj .cljs .coffee .cr .cshtml .cxx .d .dts .dtsi .el .elm "
	    ".erb .erl .ex .flow .fs .gemspec .gradle .groovy .hh .hs .inc .ipynb .jl "
	    ".jsp .kts .lisp .lock .m .map .ml .mm .nim .nix .pas .phtml .pm .po .proto "
	    ".pyi .pyx .r .rake .razor .rbs .ru .s .sbt .sol .sum .svelte .twig .tpl .rsb .hbs .ejs .svg .css .scss .less .t .vb .vue .zig "
	    "jenkinsfile rakefile vagrantfile fastfile";
	static const char examples[] =
	    "test tests testing testdata spec specs fixture fixtures mock mocks "
	    "example examples sample samples template dist doc docs documentation "
	    "readme selftests regress conftest stories factories";
	const enum file_kind kind = file_kind(path);
	const struct span name = last_component(span_of(path));
	const struct span extension = extension_of(name);
	struct file_role role = {
		.syntax = SYNTAX_SETTINGS,
		.settings_by_name = kind == KIND_CONFIG || kind == KIND_SHELL,
		.configures = kind == KIND_SHELL ||
		    (is_config(path, kind) && !describes_api(name)),
		.for_secrets = has_name_part(name,
		    "env envrc secret secrets credentials creds passwords vault"),
		.reference =
		    has_name_part(SPAN(path, strlen(path) - name.len),
			"locale locales lang languages translations") ||
		    mentions(span_of(path), "i18n/ l10n/") ||
		    (kind == KIND_CONFIG ?
			    describes_api(name) :
			    has_name_part(name, "examples swagger openapi")) ||
		    ends_with_one_of(name, ".d.ts .pyi .rbs .rst.txt") ||
		    is_one_of(name, "doc.go"),
		.python = is_one_of(extension, ".py"),
		.example = has_name_part(span_of(path), examples) ||
		    mentions(span_of(path), "e2e/"),
	};

	if (kind == KIND_SCRIPT || kind == KIND_C_LIKE || kind == KIND_PAGE ||
	    is_one_of(extension, more_source) || listed(exceptions, name))
		role.syntax = is_one_of(extension, ".mk") ? SYNTAX_SETTINGS :
							    SYNTAX_SOURCE;
	else if (is_one_of(extension, ".csv .tsv"))
		role.syntax = SYNTAX_TABLE;
	else if (kind == KIND_PROSE &&
	    !(role.for_secrets && is_one_of(extension, ".txt")))
		role.syntax = SYNTAX_PROSE;
	role.plain = is_one_of(extension, ".txt") ||
	    is_one_of(name, "credentials secrets") ||
	    (kind == KIND_OTHER && role.syntax == SYNTAX_SETTINGS);
	return role;
}
