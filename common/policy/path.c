#include "common/policy/path.h"

#include <limits.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/policy/fold.h"

/* Is the name of `len` bytes "", "." or ".."? */
static bool
is_dots(const char *name, size_t len)
{
	return len <= 2 && strncmp(name, "..", len) == 0;
}

/* Leave in `out` the names that remain of `path`, each after a "/". */
static enum status
resolve_dots(struct buf *out, const char *path)
{
	const bool absolute = path[0] == '/';

	while (*path != '\0') {
		const size_t len = strcspn(path, "/");

		if (len > NAME_MAX)
			return ST_BAD_PATH;
		if (!is_dots(path, len)) {
			buf_put_u8(out, '/');
			buf_add(out, path, len);
		} else if (len == 2) {
			if (out->len == 0 && !absolute)
				return ST_OUTSIDE;
			while (out->len > 0 && out->data[--out->len] != '/')
				continue;
		}
		path += len + (path[len] == '/');
	}
	return ST_OK;
}

enum status
path_clean(const char *path, const char *root, char **clean)
{
	autobuf struct buf names = { 0 };
	autobuf struct buf top = { 0 };
	enum status status;
	const char *rest;

	*clean = NULL;
	if (strlen(path) > LIMIT_PATH)
		return ST_BAD_PATH;
	if ((status = resolve_dots(&names, path)) != ST_OK)
		return status;
	if (path[0] == '/' &&
	    (root == NULL || resolve_dots(&top, root) != ST_OK ||
		!path_within(buf_cstr(&names), buf_cstr(&top))))
		return ST_OUTSIDE;
	rest = buf_cstr(&names) + top.len;
	*clean = xstrdup(rest[0] == '/' ? rest + 1 : ".");
	return ST_OK;
}

bool
path_is_clean(const char *path)
{
	if (strcmp(path, ".") == 0)
		return true;
	if (strlen(path) > LIMIT_PATH)
		return false;
	for (;;) {
		const size_t len = (size_t)(strchrnul(path, '/') - path);

		if (len > NAME_MAX || is_dots(path, len))
			return false;
		if (path[len] == '\0')
			return true;
		path += len + 1;
	}
}

bool
path_within(const char *path, const char *dir)
{
	const size_t len = strlen(dir);

	return strcmp(dir, ".") == 0 ||
	    (strncmp(path, dir, len) == 0 &&
		(path[len] == '\0' || path[len] == '/'));
}

const char *
path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

bool
path_equivalent(const char *a, const char *b)
{
	autoforms struct forms first = { 0 };
	autoforms struct forms second = { 0 };

	forms_add(&first, span_of(a));
	forms_add(&second, span_of(b));
	return span_equal(
	    buf_span(&first.in[FORM_EXACT]), buf_span(&second.in[FORM_EXACT]));
}

bool
name_is_temporary(struct span name)
{
	const size_t prefix = strlen(TEMPORARY_PREFIX);
	const size_t suffix = strlen(TEMPORARY_SUFFIX);

	return name.len >= prefix + suffix &&
	    memcmp(name.data, TEMPORARY_PREFIX, prefix) == 0 &&
	    memcmp(name.data + name.len - suffix, TEMPORARY_SUFFIX, suffix) ==
	    0;
}

bool
path_is_temporary(const char *path)
{
	return name_is_temporary(span_of(path_name(path)));
}

char *
temporary_name(const char *session, size_t n)
{
	if (n == 0)
		return xasprintf(
		    TEMPORARY_PREFIX "%s" TEMPORARY_SUFFIX, session);
	return xasprintf(
	    TEMPORARY_PREFIX "%s.%zu" TEMPORARY_SUFFIX, session, n);
}
