#include "jbx-box/run/managers.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/spawn/launch.h"
#include "common/state/state.h"

#define RBENV_PARTS "{bin,libexec,*env.d,plugins,shims,version,versions}"
#define RBENV_PREFIXES "{plugins,versions}/*"

/* clang-format off */
const struct manager managers[] = {
	{ "nvm", "NVM_DIR", ".nvm .config/nvm",
	    "{alias,nvm.sh,nvm-exec,versions}", "versions/node/*" },
	{ "fnm", "FNM_DIR", ".local/share/fnm .fnm",
	    "{aliases,fnm,node-versions}", "node-versions/*/installation" },
	{ "volta", "VOLTA_HOME", ".volta",
	    "{bin,layout.v*,tools}", "{.,tools/image/*/*}" },
	{ "npm", "NPM_CONFIG_PREFIX", ".npm-global .npm-packages",
	    "{bin,lib/node_modules}", ".", true },
	{ "pnpm", "PNPM_HOME", ".local/share/pnpm",
	    "{.tools,bin,global,nodejs}", "{.,nodejs/*,global/*}" },
	{ "bun", "BUN_INSTALL", ".bun",
	    "{bin,install/global/node_modules}", ".", true },
	{ "deno", "DENO_INSTALL", ".deno", "bin", "." },
	{ "asdf", "ASDF_DATA_DIR", ".asdf",
	    "{asdf.sh,bin,defaults,installs,lib,libexec,plugins,shims}",
	    "{installs/*/*,plugins/*}" },
	{ "mise", "MISE_DATA_DIR", ".local/share/mise",
	    "{installs,plugins,shims}", "{installs/*/*,plugins/*}" },
	{ "nodenv", "NODENV_ROOT", ".nodenv", RBENV_PARTS, RBENV_PREFIXES },
	{ "pyenv", "PYENV_ROOT", ".pyenv", RBENV_PARTS, RBENV_PREFIXES },
	{ "rbenv", "RBENV_ROOT", ".rbenv", RBENV_PARTS, RBENV_PREFIXES },
	{ "goenv", "GOENV_ROOT", ".goenv", RBENV_PARTS, RBENV_PREFIXES },
	{ "uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ".", "*" },
	{ "uv", "UV_TOOL_DIR", ".local/share/uv/tools", ".", "*", true },
	{ "pipx", "PIPX_HOME", ".local/share/pipx .local/pipx",
	    "venvs", "venvs/*", true },
	{ "rustup", "RUSTUP_HOME", ".rustup",
	    "{settings.toml,toolchains,update-hashes}" },
	{ "cargo", "CARGO_HOME", ".cargo", "bin", ".", true },
	{ "go", "GOROOT", NULL, ".", "." },
	{ "go", NULL, "sdk", "go[0-9]*", "go[0-9]*" },
	{ "go", "GOPATH", "go", "bin", ".", true },
	{ "sdkman", "SDKMAN_DIR", ".sdkman", "candidates", "candidates/*/*" },
	{ "java", "JAVA_HOME", NULL, ".", "." },
	{ "brew", NULL, "/home/linuxbrew/.linuxbrew",
	    "{Caskroom,Cellar,bin,include,lib,libexec,opt,sbin,share}",
	    "{.,opt/{gradle,maven,tomcat}}" },
	{ NULL }
};
/* clang-format on */

const char *const manager_programs[] = { "asdf", "fnm", "mise", "pnpm", "uv",
	"uvx", NULL };

const char *const manager_settings[] = { ".tool-versions",
	".config/mise/config.toml", NULL };

static const char credential_files[] =
    "{etc/{npmrc,yarnrc,gemrc},.npmrc,lib/node_modules/npm/npmrc,"
    "{,envs/*/}{pip.conf,.condarc,condarc},uv-receipt.toml,pipx_metadata.json,"
    "{,libexec/,apache-maven-*/}conf/settings.xml,gradle.properties,"
    "{,gradle-*/}init.d/*.gradle*,conf/{tomcat-users.xml,management/*.password},"
    "credentials.toml,credentials,.composer/auth.json,.git/config}";

static int
compare_versions(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

void
add_matches(struct strlist *paths, const char *dir, const char *pattern)
{
	autobuf struct buf whole = { 0 };
	glob_t found;

	if (pattern == NULL)
		return;
	for (const char *s = dir; *s != '\0'; s++)
		buf_printf(
		    &whole, "%s%c", strchr("*?[{}\\", *s) ? "\\" : "", *s);
	buf_printf(&whole, "/%s", pattern);
	if (glob(buf_cstr(&whole), GLOB_BRACE | GLOB_NOSORT, NULL, &found) != 0)
		return;
	qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_versions);
	for (size_t i = 0; i < found.gl_pathc; i++)
		strlist_add(paths, found.gl_pathv[i]);
	globfree(&found);
}

void
add_credential_files(struct strlist *paths, const char *prefix)
{
	add_matches(paths, prefix, credential_files);
}

/* `path` below the directory that `variable` names in place of `dir`. */
static char *
relocate(const char *path, const char *dir, const char *variable)
{
	const char *value = getenv(variable);

	return value != NULL && value[0] == '/' && host_path_within(path, dir) ?
	    xasprintf("%s%s", value, path + strlen(dir)) :
	    NULL;
}

char *
users_path(const char *path, const struct strlist *pairs)
{
	const char *home = home_directory();
	char *moved = NULL;

	for (size_t i = 0; pairs != NULL && i < pairs->count && !moved; i += 2)
		moved = relocate(path, pairs->items[i], pairs->items[i + 1]);
	if (moved == NULL)
		moved = relocate(path, ".config", "XDG_CONFIG_HOME");
	if (moved == NULL)
		moved = relocate(path, ".local/share", "XDG_DATA_HOME");
	return moved != NULL ?
	    moved :
	    xasprintf("%s/%s", home != NULL ? home : "/nonexistent", path);
}

char *
manager_root(const struct manager *manager)
{
	const char *value =
	    manager->variable != NULL ? getenv(manager->variable) : NULL;
	autofree char *copy = xstrdup(manager->roots ? manager->roots : "");

	if (value != NULL && value[0] == '/')
		return xstrdup(value);
	for (char *rest = copy, *root; (root = strsep(&rest, " ")) != NULL;) {
		autofree char *path =
		    root[0] == '/' ? xstrdup(root) : users_path(root, NULL);

		if (root[0] != '\0' && access(path, X_OK) == 0)
			return xstrdup(path);
	}
	return NULL;
}
