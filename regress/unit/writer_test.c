/* Each test has a writer process and a fresh project, with a sibling beside. */
#include "regress/unit/unit.h"

#include <sys/file.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/protocol/messages.h"
#include "common/protocol/write_order.h"
#include "jbx-sandbox/writer/writer.h"

#define TEMPORARY ".jailbox-test.tmp"
#define ABSENT ((struct file_state){ FT_ABSENT })
#define DIRECTORY(mode) ((struct file_state){ FT_DIRECTORY, mode })
#define STRANGER 12345
#define EXIT_SKIP 77

static char *top;
static pid_t writer;
static int channel;
static char detail[LIMIT_NOTE + 1];
static struct write_outcome outcome;

/* `prepare` runs in the writer. If it fails, so does this. */
static bool
start_writer(bool (*prepare)(void))
{
	int pair[2];
	char ready;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	if ((writer = fork()) == 0) {
		close(pair[0]);
		dup2(pair[1], IPC_FD);
		umask(077);
		if ((prepare != NULL && !prepare()) ||
		    !write_all(IPC_FD, "", 1))
			_exit(EXIT_SKIP);
		_exit(writer_main());
	}
	close(pair[1]);
	channel = pair[0];
	return read_full(channel, &ready, 1) == 1;
}

static int
stop_writer(void)
{
	int status;

	close(channel);
	assert_int_equal(waitpid(writer, &status, 0), writer);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

/* Skips the test if this system does not allow what `prepare` does. */
static void
restart_writer(bool (*prepare)(void), const char *needs)
{
	stop_writer();
	skip_unless(start_writer(prepare), needs);
}

static int
set_up(void **state __attribute__((unused)))
{
	const char *tmp = getenv("TMPDIR");

	umask(0);
	top = xasprintf("%s/writer_test.XXXXXX", tmp != NULL ? tmp : "/tmp");
	return mkdtemp(top) == NULL || chdir(top) == -1 ||
	    mkdir("sibling", 0777) == -1 || mkdir("project", 0777) == -1 ||
	    chdir("project") == -1 || !start_writer(NULL);
}

static int
remove_one(const char *path, const struct stat *st __attribute__((unused)),
    int type __attribute__((unused)), struct FTW *ftw __attribute__((unused)))
{
	return remove(path);
}

static int
tear_down(void **state __attribute__((unused)))
{
	autofree char *tree = top;
	const bool stray = access(TEMPORARY, F_OK) == 0;

	stop_writer();
	return chdir("/") == -1 ||
	    nftw(tree, remove_one, 8, FTW_DEPTH | FTW_PHYS) != 0 || stray;
}

static struct file_state
file(const char *text, uint32_t mode)
{
	return (struct file_state){ FT_FILE, mode, digest_of(span_of(text)),
		span_of(text) };
}

static struct file_state
make_file(const char *path, const char *text, uint32_t mode)
{
	autoclose const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);

	assert_true(write_all(fd, text, strlen(text)));
	return file(text, mode);
}

static void
expect_file(const char *path, const char *text, mode_t mode)
{
	autoclose const int fd = open(path, O_RDONLY | O_NOFOLLOW);
	char content[64] = "";
	struct stat st;

	assert_int_equal(
	    read_full(fd, content, sizeof(content) - 1), strlen(text));
	assert_string_equal(content, text);
	assert_int_equal(fstat(fd, &st), 0);
	assert_int_equal(st.st_mode, S_IFREG | mode);
}

/* The status of a reply that has no outcome. */
#define NOTHING_TRIED ST_COUNT

/* Send `body`, which this frees. Only MSG_INSPECT needs `found`. */
static enum status
ask(enum msg_type type, struct buf *body, struct file_state *found)
{
	struct msg reply = { 0 };
	struct cursor in;

	assert_true(msg_send(channel, type, 9, body));
	assert_true(msg_receive(channel, &session_protocol, &reply));
	assert_int_equal(reply.id, 9);
	assert_int_equal(
	    reply.type, found != NULL ? MSG_INSPECTED : MSG_APPLIED);
	in = cursor_over(buf_span(&reply.body));
	outcome = (struct write_outcome){ NOTHING_TRIED, "" };
	if (found != NULL) {
		outcome.status = cursor_enum(&in, ST_COUNT);
		*found = state_get(&in);
	} else if (cursor_more(&in)) {
		outcome = write_outcome_get(&in);
	}
	snprintf(detail, sizeof(detail), "%s", outcome.detail);
	assert_true(cursor_end(&in));
	buf_free(&reply.body);
	buf_free(body);
	return outcome.status;
}

/* A group of one change. */
static struct buf
order_for(const char *temporary, struct change change)
{
	const struct span content =
	    change_writes_content(&change) ? change.after.content : SPAN("", 0);
	struct buf body = { 0 };

	write_order_put(&body,
	    &(struct write_order){
		change, temporary, content.len, LIMIT_FILE, .last = true });
	buf_put_bytes(&body, content);
	return body;
}

static void
stage_change(const char *temporary, struct change change)
{
	struct buf body = order_for(temporary, change);

	assert_int_equal(ask(MSG_STAGE, &body, NULL), NOTHING_TRIED);
}

static void
stage(const char *path, struct file_state before, struct file_state after)
{
	stage_change(
	    TEMPORARY, (struct change){ (char *)path, NULL, before, after });
}

static enum status
commit_or_restage(bool may_restage)
{
	struct buf body = { 0 };

	buf_put_u8(&body, may_restage);
	return ask(MSG_COMMIT, &body, NULL);
}

static enum status
commit(void)
{
	return commit_or_restage(false);
}

static enum status
apply(const char *path, struct file_state before, struct file_state after)
{
	stage(path, before, after);
	return commit_or_restage(true);
}

static enum status
move(const char *from, const char *to, struct file_state moved)
{
	stage_change(TEMPORARY,
	    (struct change){ (char *)to, (char *)from, ABSENT, moved });
	return commit();
}

static enum status
ask_about(enum msg_type type, const char *path, struct file_state *found)
{
	struct buf body = { 0 };

	buf_put_string(&body, path);
	if (type == MSG_INSPECT)
		buf_put_u64(&body, LIMIT_FILE);
	return ask(type, &body, found);
}

/* The writer must exit at this message. */
static void
expect_refusal(enum msg_type type, struct buf body)
{
	assert_true(msg_send(channel, type, 9, &body));
	buf_free(&body);
	assert_int_equal(stop_writer(), EXIT_FAILURE);
	assert_true(start_writer(NULL));
}

static void
expect_state(const char *path, struct file_state expected)
{
	struct file_state found;

	assert_int_equal(ask_about(MSG_INSPECT, path, &found), ST_OK);
	assert_true(state_equal(&found, &expected));
}

TEST(every_kind_of_change_is_applied)
{
	assert_int_equal(apply("d", ABSENT, DIRECTORY(0775)), ST_OK);
	assert_int_equal(apply("d", ABSENT, DIRECTORY(0755)), ST_EXISTS);
	expect_state("d", DIRECTORY(0775));
	assert_int_equal(apply("d/a", ABSENT, file("", 0664)), ST_OK);
	expect_file("d/a", "", 0664);
	assert_int_equal(apply("d/a", file("", 0664), file("x", 0444)), ST_OK);
	assert_int_equal(apply("d/a", file("x", 0444), file("x", 0755)), ST_OK);
	expect_file("d/a", "x", 0755);
	assert_int_equal(apply("d", DIRECTORY(0775), ABSENT), ST_NOT_EMPTY);
	assert_int_equal(move("d/a", "\xff b", file("x", 0755)), ST_OK);
	expect_file("\xff b", "x", 0755);
	assert_int_equal(apply("d", DIRECTORY(0775), DIRECTORY(0700)), ST_OK);
	assert_int_equal(apply("d", DIRECTORY(0700), ABSENT), ST_OK);
	assert_int_equal(apply("\xff b", file("x", 0755), ABSENT), ST_OK);
	assert_int_equal(access("d", F_OK), -1);
	assert_int_equal(access("\xff b", F_OK), -1);
	assert_string_equal(detail, "");
}

TEST(what_the_buyer_changed_meanwhile_stays)
{
	const struct file_state new = file("new", 0644);
	const struct file_state a = make_file("a", "mine", 0644);
	const struct file_state b = make_file("b", "other", 0644);

	assert_int_equal(apply("a", file("old", 0644), new), ST_CONFLICT);
	assert_int_equal(apply("a", file("mine", 0600), new), ST_CONFLICT);
	assert_int_equal(apply("a", ABSENT, new), ST_CONFLICT);
	assert_int_equal(apply("a", ABSENT, DIRECTORY(0755)), ST_CONFLICT);
	assert_int_equal(apply("a", b, ABSENT), ST_CONFLICT);
	assert_int_equal(apply("gone", a, new), ST_CONFLICT);
	assert_int_equal(apply("gone/a", ABSENT, new), ST_CONFLICT);
	assert_int_equal(move("a", "b", a), ST_CONFLICT);
	assert_int_equal(move("a", "c", b), ST_CONFLICT);
	expect_file("a", "mine", 0644);
	expect_file("b", "other", 0644);
}

TEST(a_staged_change_shows_only_once_committed)
{
	const struct file_state old = make_file("a", "old", 0644);

	stage("a", old, file("new", 0644));
	expect_file("a", "old", 0644);
	assert_int_equal(commit(), ST_OK);
	expect_file("a", "new", 0644);

	stage("d", ABSENT, DIRECTORY(0755));
	assert_int_equal(commit(), ST_OK);
	expect_state("d", DIRECTORY(0755));

	/* A failure is told at the commit. */
	stage("a", old, file("newer", 0644));
	assert_int_equal(commit(), ST_CONFLICT);
	stage("none/a", ABSENT, old);
	assert_int_equal(commit(), ST_CONFLICT);
}

TEST(a_change_that_is_never_committed_leaves_nothing)
{
	const struct file_state old = make_file("a", "old", 0644);
	const struct file_state others[] = { file("new", 0644), ABSENT,
		file("old", 0755) };

	for (size_t i = 0; i < nitems(others); i++) {
		stage("a", old, others[i]);
		assert_int_equal(
		    ask(MSG_DISCARD, &(struct buf){ 0 }, NULL), NOTHING_TRIED);
		expect_state(TEMPORARY, ABSENT);
		stage("a", old, others[i]);
		assert_int_equal(stop_writer(), EXIT_SUCCESS);
		assert_true(start_writer(NULL));
		expect_file("a", "old", 0644);
		expect_state(TEMPORARY, ABSENT);
	}

	stage("a", old, others[0]);
	expect_refusal(MSG_STAGE,
	    order_for(
		TEMPORARY, (struct change){ (char *)"b", NULL, ABSENT, old }));
	expect_refusal(MSG_COMMIT, (struct buf){ xcalloc(1, 1), 1, 1 });
	expect_refusal(MSG_SLICE, (struct buf){ xcalloc(4, 1), 4, 4 });
	expect_file("a", "old", 0644);
}

TEST(what_the_buyer_changed_after_staging_stays)
{
	const struct file_state new = file("new", 0644);

	stage("a", make_file("a", "old", 0644), new);
	make_file("a", "mine", 0644);
	assert_int_equal(commit(), ST_CONFLICT);
	expect_file("a", "mine", 0644);

	stage("b", ABSENT, new);
	make_file("b", "mine", 0644);
	assert_int_equal(commit(), ST_CONFLICT);
	expect_file("b", "mine", 0644);

	assert_int_equal(mkdir("d", 0755), 0);
	stage("d/c", make_file("d/c", "old", 0644), new);
	assert_int_equal(rename("d", "../sibling/d"), 0);
	assert_int_equal(mkdir("d", 0755), 0);
	make_file("d/c", "old", 0644);
	assert_int_equal(commit(), ST_OK);
	expect_file("d/c", "new", 0644);
	expect_file("../sibling/d/c", "old", 0644);
	assert_int_equal(access("../sibling/d/" TEMPORARY, F_OK), -1);
}

TEST(an_attribute_set_after_staging_is_kept)
{
	const struct file_state old = make_file("a", "old", 0644);
	struct stat before, after;
	char tag = 0;

	skip_unless(
	    setxattr("a", "user.tag", "1", 1, 0) == 0, "extended attributes");
	assert_int_equal(stat("a", &before), 0);
	stage("a", old, file("new", 0644));

	/* A person is slower than the clock's tick. */
	do {
		assert_int_equal(setxattr("a", "user.tag", "0", 1, 0), 0);
		assert_int_equal(setxattr("a", "user.tag", "2", 1, 0), 0);
		assert_int_equal(stat("a", &after), 0);
	} while (memcmp(&before.st_ctim, &after.st_ctim,
		     sizeof(after.st_ctim)) == 0);
	assert_int_equal(commit_or_restage(true), NOTHING_TRIED);
	assert_int_equal(apply("a", old, file("new", 0644)), ST_OK);
	expect_file("a", "new", 0644);
	assert_int_equal(getxattr("a", "user.tag", &tag, 1), 1);
	assert_int_equal(tag, '2');
}

TEST(no_link_is_followed_and_no_fifo_opened)
{
	const struct file_state old = make_file("../sibling/a", "old", 0644);
	const struct file_state new = file("new", 0644);
	struct file_state found;

	assert_int_equal(symlink("../sibling", "dir"), 0);
	assert_int_equal(symlink("../sibling/a", "link"), 0);
	assert_int_equal(symlink("../sibling/b", "dangling"), 0);
	assert_int_equal(symlink("../sibling/a", TEMPORARY), 0);
	assert_int_equal(mkfifo("fifo", 0644), 0);
	assert_int_equal(apply("dir/b", ABSENT, new), ST_LINK);
	assert_int_equal(move("dir/a", "b", old), ST_LINK);
	assert_int_equal(apply("link", old, new), ST_CONFLICT);
	assert_int_equal(apply("dangling", ABSENT, new), ST_CONFLICT);
	assert_int_equal(apply("fifo", old, new), ST_CONFLICT);
	assert_int_equal(apply("fifo/a", ABSENT, new), ST_CONFLICT);
	assert_int_equal(apply("../sibling/b", ABSENT, new), ST_BAD_PATH);
	assert_int_equal(apply("plain", ABSENT, new), ST_OK);
	assert_int_equal(ask_about(MSG_INSPECT, "dir/a", &found), ST_LINK);
	expect_state("link",
	    (struct file_state){
		FT_SYMLINK, 0777, digest_of(span_of("../sibling/a")) });
	expect_state("fifo", (struct file_state){ FT_OTHER, 0644 });
	expect_file("../sibling/a", "old", 0644);
	assert_int_equal(access("../sibling/b", F_OK), -1);
}

TEST(a_second_hard_link_keeps_the_old_content)
{
	const struct file_state old = make_file("a", "old", 0755);

	assert_int_equal(link("a", "b"), 0);
	assert_int_equal(apply("a", old, file("new", 0755)), ST_OK);
	expect_file("a", "new", 0755);
	expect_file("b", "old", 0755);
}

TEST(a_shared_directory_stays_shared)
{
	struct stat st;

	skip_unless(chmod(".", 02775) == 0 && stat(".", &st) == 0 &&
		(st.st_mode & S_ISGID) != 0,
	    "set-group-ID directories");
	assert_int_equal(apply("d", ABSENT, DIRECTORY(0775)), ST_OK);
	assert_int_equal(stat("d", &st), 0);
	assert_int_equal(st.st_mode, S_IFDIR | 02775);
	assert_int_equal(apply("d", DIRECTORY(0775), ABSENT), ST_OK);
}

TEST(inspecting_tells_what_is_there)
{
	expect_state("a", make_file("a", "text", 0640));
	expect_state("missing/a", ABSENT);
	expect_state("a/b", ABSENT);
	assert_int_equal(truncate("a", LIMIT_FILE + 1), 0);
	expect_state("a", (struct file_state){ FT_FILE, 0640 });
}

TEST(nonsense_changes_nothing)
{
	const struct file_state a = make_file("a", "text", 0644);
	struct file_state forged = file("one", 0644);

	forged.content = span_of("two");
	assert_int_equal(apply("a", a, forged), ST_INVALID);
	assert_int_equal(apply("a", a, DIRECTORY(0755)), ST_INVALID);
	assert_int_equal(apply(".", DIRECTORY(0777), ABSENT), ST_INVALID);
	stage_change("a", (struct change){ (char *)"b", NULL, ABSENT, a });
	assert_int_equal(commit(), ST_INVALID);
	expect_file("a", "text", 0644);
	expect_refusal(MSG_STAGE, (struct buf){ 0 });
}

TEST(only_temporary_files_are_swept)
{
	make_file(TEMPORARY, "", 0600);
	make_file("a", "text", 0600);
	assert_int_equal(ask_about(MSG_SWEEP, "a", NULL), ST_INVALID);
	assert_int_equal(ask_about(MSG_SWEEP, TEMPORARY, NULL), ST_OK);
	assert_int_equal(ask_about(MSG_SWEEP, TEMPORARY, NULL), ST_OK);
	assert_int_equal(ask_about(MSG_SWEEP, "x/" TEMPORARY, NULL), ST_OK);
	assert_int_equal(access(TEMPORARY, F_OK), -1);
	expect_file("a", "text", 0600);
}

TEST(attributes_and_the_acl_are_kept)
{
	/* user::rw- group::r-- mask::rw- other::---, as the kernel stores it.
	 */
	static const char acl[] = "\2\0\0\0"
				  "\1\0\6\0\xff\xff\xff\xff"
				  "\4\0\4\0\xff\xff\xff\xff"
				  "\x10\0\6\0\xff\xff\xff\xff"
				  "\x20\0\0\0\xff\xff\xff\xff";
	const struct file_state old = make_file("a", "old", 0660);
	const char *const name = "system.posix_acl_access";
	const size_t len = sizeof(acl) - 1;
	char value[sizeof(acl)];

	skip_unless(setxattr("a", "user.tag", "red", 3, 0) == 0 &&
		setxattr("a", name, acl, len, 0) == 0,
	    "extended attributes and ACLs");
	assert_int_equal(apply("a", old, file("new", 0660)), ST_OK);
	assert_int_equal(getxattr("a", "user.tag", value, sizeof(value)), 3);
	assert_int_equal(getxattr("a", name, value, sizeof(value)), len);
	assert_memory_equal(value, acl, len);

	/* Nor does a file gain an ACL from its directory. */
	make_file("b", "old", 0660);
	assert_int_equal(
	    setxattr(".", "system.posix_acl_default", acl, len, 0), 0);
	assert_int_equal(apply("b", old, file("new", 0660)), ST_OK);
	assert_int_equal(getxattr("b", name, value, sizeof(value)), -1);
}

static bool
become_stranger(void)
{
	return setuid(STRANGER + 1) == 0;
}

TEST(the_owner_is_kept_or_the_write_refused)
{
	const struct file_state old = make_file("a", "old", 0666);
	const struct file_state new = file("new", 0666);
	struct stat st;

	skip_unless(
	    chown("a", STRANGER, STRANGER) == 0, "root, to give a file away");
	assert_int_equal(apply("a", old, new), ST_OK);
	assert_int_equal(stat("a", &st), 0);
	assert_true(st.st_uid == STRANGER && st.st_gid == STRANGER);

	restart_writer(become_stranger, "another user");
	assert_int_equal(apply("a", new, old), ST_PERMISSION);
	assert_non_null(strstr(detail, "owner"));
	expect_file("a", "new", 0666);
	assert_int_equal(move("a", "b", new), ST_OK);
	assert_true(outcome.other_owner);
	assert_int_equal(apply("b", new, ABSENT), ST_OK);
	assert_true(outcome.other_owner);
	assert_int_equal(apply("b", ABSENT, new), ST_OK);
	assert_int_equal(apply("b", new, ABSENT), ST_OK);
	assert_false(outcome.other_owner);
}

static void
expect_no_room(enum status status)
{
	const struct file_state old = file("old", 0644);
	autofree char *text = xasprintf("%*s", (int)MIB(1), "");

	assert_int_equal(apply("a", ABSENT, old), ST_OK);
	assert_int_equal(apply("a", old, file(text, 0644)), status);
	assert_int_equal(apply("b", ABSENT, file(text, 0644)), status);
	expect_state("a", old);
	expect_state("b", ABSENT);
	expect_state(TEMPORARY, ABSENT);
}

static bool
write_text(const char *path, const char *text)
{
	autoclose const int fd = open(path, O_WRONLY);

	return write_all(fd, text, strlen(text));
}

static bool
enter_small_disk(void)
{
	autofree char *uid = xasprintf("0 %u 1", geteuid());
	autofree char *gid = xasprintf("0 %u 1", getegid());

	return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
	    write_text("/proc/self/setgroups", "deny") &&
	    write_text("/proc/self/uid_map", uid) &&
	    write_text("/proc/self/gid_map", gid) &&
	    mount("tmpfs", top, "tmpfs", 0, "size=256k") == 0 &&
	    chdir(top) == 0;
}

TEST(a_full_disk_loses_nothing)
{
	restart_writer(enter_small_disk, "user and mount namespaces");
	expect_no_room(ST_NO_SPACE);
}

static bool
limit_file_size(void)
{
	return setrlimit(
		   RLIMIT_FSIZE, &(struct rlimit){ KIB(256), KIB(256) }) == 0;
}

TEST(a_size_limit_loses_nothing)
{
	restart_writer(limit_file_size, "resource limits");
	expect_no_room(ST_TOO_LARGE);
}

/* Enough to commit a change, and one too few to stage it. */
static bool
leave_three_descriptors(void)
{
	int fds[3];

	for (size_t i = 0; i < nitems(fds); i++)
		fds[i] = dup(IPC_FD);
	for (size_t i = 0; i < nitems(fds); i++)
		close(fds[i]);
	return setrlimit(RLIMIT_NOFILE,
		   &(struct rlimit){
		       (rlim_t)fds[2] + 1, (rlim_t)fds[2] + 1 }) == 0;
}

TEST(a_file_whose_attributes_cannot_be_read_stays)
{
	const struct file_state old = make_file("a", "old", 0644);

	restart_writer(leave_three_descriptors, "resource limits");
	assert_int_equal(apply("a", old, file("new", 0644)), ST_IO);
	expect_file("a", "old", 0644);
}

static bool
deny_call(int call, unsigned int error, unsigned int conditions)
{
	scmp_filter_ctx filter = xcheck(seccomp_init(SCMP_ACT_ALLOW));
	const bool ok = seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call,
			    conditions, SCMP_A4_32(SCMP_CMP_NE, 0)) == 0 &&
	    seccomp_load(filter) == 0;

	seccomp_release(filter);
	return ok;
}

static bool
act_as_gvisor(void)
{
	return deny_call(SCMP_SYS(renameat2), EINVAL, 1);
}

static bool
act_without_links(void)
{
	return act_as_gvisor() && deny_call(SCMP_SYS(linkat), EPERM, 0);
}

TEST(simpler_kernels_and_filesystems_serve_too)
{
	restart_writer(act_as_gvisor, "seccomp filters");
	every_kind_of_change_is_applied(NULL);
	restart_writer(act_without_links, "seccomp filters");
	every_kind_of_change_is_applied(NULL);
}

static bool
refuse_chmod(void)
{
	return deny_call(SCMP_SYS(fchmod), EPERM, 0);
}

TEST(modes_are_right_where_chmod_is_refused)
{
	restart_writer(refuse_chmod, "seccomp filters");
	assert_int_equal(apply("a", ABSENT, file("x", 0751)), ST_OK);
	assert_int_equal(outcome.mode, 0751);
	expect_file("a", "x", 0751);
	assert_int_equal(
	    apply("a", file("x", 0751), file("x", 0644)), ST_PERMISSION);
	assert_non_null(strstr(detail, "mode"));
}

TEST(a_file_that_another_writer_has_claimed_stays)
{
	const struct file_state old = make_file("a", "old", 0644);
	autoclose const int fd = open("a", O_RDONLY);

	assert_int_equal(flock(fd, LOCK_EX), 0);
	assert_int_equal(apply("a", old, file("new", 0644)), ST_CONFLICT);
	assert_non_null(strstr(detail, "locked"));
	assert_int_equal(apply("a", old, ABSENT), ST_CONFLICT);
	assert_int_equal(move("a", "b", old), ST_CONFLICT);
	assert_int_equal(flock(fd, LOCK_UN), 0);
	assert_int_equal(move("a", "b", old), ST_OK);
	assert_int_equal(flock(fd, LOCK_EX | LOCK_NB), 0);
}

TEST(a_temporary_file_that_was_changed_is_not_committed)
{
	stage("a", ABSENT, file("new", 0644));
	make_file(TEMPORARY, "forged", 0644);
	assert_int_equal(commit(), ST_CONFLICT);
	expect_state("a", ABSENT);
}

#define FRESH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		FRESH(every_kind_of_change_is_applied),
		FRESH(what_the_buyer_changed_meanwhile_stays),
		FRESH(a_staged_change_shows_only_once_committed),
		FRESH(a_change_that_is_never_committed_leaves_nothing),
		FRESH(what_the_buyer_changed_after_staging_stays),
		FRESH(an_attribute_set_after_staging_is_kept),
		FRESH(no_link_is_followed_and_no_fifo_opened),
		FRESH(a_second_hard_link_keeps_the_old_content),
		FRESH(a_shared_directory_stays_shared),
		FRESH(inspecting_tells_what_is_there),
		FRESH(nonsense_changes_nothing),
		FRESH(only_temporary_files_are_swept),
		FRESH(attributes_and_the_acl_are_kept),
		FRESH(the_owner_is_kept_or_the_write_refused),
		FRESH(a_full_disk_loses_nothing),
		FRESH(a_size_limit_loses_nothing),
		FRESH(a_file_whose_attributes_cannot_be_read_stays),
		FRESH(simpler_kernels_and_filesystems_serve_too),
		FRESH(modes_are_right_where_chmod_is_refused),
		FRESH(a_file_that_another_writer_has_claimed_stays),
		FRESH(a_temporary_file_that_was_changed_is_not_committed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
