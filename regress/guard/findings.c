/* Runs the guard over real trees, for the figures of docs/guard.md. */
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "jbx-sandbox/guard/danger.h"
#include "jbx-sandbox/guard/secret_rules.h"
#include "jbx-sandbox/guard/secrets.h"
#include "regress/guard/samples.h"

static const char usage[] = "usage: findings secrets|planted|writes DIR, "
			    "or findings patterns";

/* nftw() passes no argument along. */
static struct {
	void (*visit)(const char *path, struct span bytes);
	struct buf file;
	size_t root_len; /* paths are judged from the root, as in a project */
	uint64_t seed;
	size_t files;
	size_t listed;
	double bytes;
	double seconds;
} survey = { .seed = 1 };

static double
cpu_seconds(void)
{
	struct timespec ts = { 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ts);
	return (double)ts.tv_sec + (double)ts.tv_nsec / 1e9;
}

static bool
timed_find(const char *path, struct span bytes, struct secret *secret)
{
	const double start = cpu_seconds();
	const bool found = secrets_find(path, bytes, true, true, secret);

	survey.seconds += cpu_seconds() - start;
	survey.bytes += (double)(found ? secret->offset : bytes.len);
	survey.files++;
	return found;
}

/* List each file that would be hidden. */
static void
visit_secrets(const char *path, struct span bytes)
{
	struct secret secret;

	if (timed_find(path, bytes, &secret)) {
		printf("%s\t%zu\t%s\n", secret.rule, secret.offset, path);
		survey.listed++;
	}
}

/* Put the next sample on a line of its own, in memory; list those missed. */
static void
visit_planted(const char *path, struct span bytes)
{
	const struct sample *sample = &samples[survey.files % nitems(samples)];
	const size_t at = sample_random(&survey.seed) % (bytes.len + 1);
	autobuf struct buf text = { 0 };
	autobuf struct buf planted = { 0 };
	struct secret secret;

	if (sample->config_only)
		path = "planted.yml";
	if (secrets_find(path, bytes, true, true, &secret))
		return;
	sample_expand(&planted, sample->template, &survey.seed);
	buf_add(&text, bytes.data, at);
	buf_printf(&text, "\n%s\n", buf_cstr(&planted));
	buf_add(&text, bytes.data + at, bytes.len - at);
	if (!timed_find(path, buf_span(&text), &secret)) {
		printf("%s\t%s\n", sample->rule, buf_cstr(&planted));
		survey.listed++;
	}
}

/* List each file that would be flagged if an agent wrote it from nothing. */
static void
visit_writes(const char *path, struct span bytes)
{
	autobuf struct buf why = { 0 };
	double start;
	uint8_t score;

	if (bytes.len > LIMIT_FILE)
		return;
	start = cpu_seconds();
	score = danger_score(path, span_of(""), path, bytes, &why);
	survey.seconds += cpu_seconds() - start;
	survey.bytes += (double)bytes.len;
	survey.files++;
	if (score >= SCORE_WARN) {
		printf("%u\t%s\t%s\n", score, buf_cstr(&why), path);
		survey.listed++;
	}
}

static int
on_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	autoclose int fd = -1;
	const size_t size = (size_t)st->st_size;
	ssize_t len;

	(void)ftw;
	if (type != FTW_F || !S_ISREG(st->st_mode))
		return 0;
	if ((fd = open(path, O_RDONLY | O_CLOEXEC)) == -1 ||
	    (len = read_full(fd, buf_reserve(&survey.file, size), size)) == -1)
		fatal("%s: %s", path, strerror(errno));
	survey.visit(
	    path + survey.root_len, SPAN(survey.file.data, (size_t)len));
	return 0;
}

/* One a line, for `rg --no-unicode -f`. */
static int
print_patterns(void)
{
	for (size_t i = 0; i < secret_rule_count; i++) {
		autobuf struct buf text = { 0 };

		pattern_format(&text, &secret_rules[i].pattern);
		puts(buf_cstr(&text));
	}
	return EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*visit)(const char *path, struct span bytes);
	} modes[] = { { "secrets", visit_secrets },
		{ "planted", visit_planted }, { "writes", visit_writes } };
	double set_up;

	if (argc == 2 && strcmp(argv[1], "patterns") == 0)
		return print_patterns();
	for (size_t i = 0; argc == 3 && argv[2][0] != '\0' && i < nitems(modes);
	     i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			survey.visit = modes[i].visit;
	if (survey.visit == NULL)
		fatal_usage("%s", usage);

	survey.root_len =
	    strlen(argv[2]) + (argv[2][strlen(argv[2]) - 1] != '/');
	set_up = cpu_seconds();
	secrets_init();
	set_up = cpu_seconds() - set_up;
	if (nftw(argv[2], on_entry, 32, FTW_PHYS) == -1)
		fatal("%s: %s", argv[2], strerror(errno));
	printf("%s: %zu listed of %zu files; %.0f MB at %.0f MB/s of CPU time; "
	       "set-up %.0f us\n",
	    argv[1], survey.listed, survey.files, survey.bytes / 1e6,
	    survey.bytes / 1e6 / survey.seconds, set_up * 1e6);
	buf_free(&survey.file);
	return EXIT_SUCCESS;
}
