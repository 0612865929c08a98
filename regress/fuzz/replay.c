/*
 * The main() of a fuzz target that is not linked with libFuzzer: it replays
 * the corpus that is named, or else the target's own.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"
#include "regress/fuzz/fuzz.h"

static void
unescape(struct buf *input, const char *line)
{
	static const char letters[] = "\\nrt0|";
	static const char bytes[] = { '\\', '\n', '\r', '\t', 0,
		FUZZ_SEPARATOR };

	for (; *line != '\n' && *line != '\0'; line++) {
		const char *letter;

		if (*line != '\\') {
			buf_add(input, line, 1);
		} else if (*++line == 'x' &&
		    strspn(line + 1, "0123456789abcdef") >= 2) {
			const char hex[] = { line[1], line[2], '\0' };

			buf_put_u8(input, (uint8_t)strtoul(hex, NULL, 16));
			line += 2;
		} else if (*line != '\0' &&
		    (letter = strchr(letters, *line)) != NULL) {
			buf_add(input, &bytes[letter - letters], 1);
		} else {
			fatal("a bad escape before \"%.20s\"", line);
		}
	}
}

static void
replay(const char *path)
{
	FILE *corpus = fopen(path, "re");
	autofree char *line = NULL;
	size_t size = 0, number = 0, inputs = 0;

	if (corpus == NULL)
		fatal("cannot open %s; is JBX_SRCDIR set?", path);
	while (getline(&line, &size, corpus) != -1) {
		autobuf struct buf input = { 0 };

		number++;
		if (line[0] == '#' || line[0] == '\n')
			continue;
		fprintf(stderr, "%s:%zu\n", path, number);
		unescape(&input, line);
		LLVMFuzzerTestOneInput(input.data, input.len);
		inputs++;
	}
	fclose(corpus);
	if (inputs == 0)
		fatal("%s holds no input", path);
}

int
main(int argc, char *argv[])
{
	const char *source = getenv("JBX_SRCDIR");
	const char *name = basename(argv[0]);
	autofree char *own = xasprintf("%s/regress/fuzz/corpus/%.*s.txt",
	    source != NULL ? source : ".", (int)strcspn(name, "_"), name);

	replay(argc > 1 ? argv[1] : own);
	return EXIT_SUCCESS;
}
