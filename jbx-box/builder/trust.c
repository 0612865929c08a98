/* Having the box's programs trust the broker's CA beside the system's. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/sha1.h"
#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/protocol.h"

#define STAGE_TRUST STAGE "/tls"
#define STAGE_KEYSTORE STAGE "/cacerts"
#define STORE_MAX MIB(16)

/* Java's keystore: its start, and what its final hash is salted with. */
#define JKS_MAGIC 0xfeedfeed00000002
#define JKS_SALT "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite"
#define JKS_TRUSTED 2

/* Debian's and Arch's, then Fedora's. */
static const char *const bundles[] = { "/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", NULL };
static const char *const keystores[] = { "/etc/ssl/certs/java/cacerts",
	"/etc/pki/ca-trust/extracted/java/cacerts", NULL };

/* Read the first that the host has. Returns its real path, or NULL. */
static char *
read_store(const char *const *paths, struct buf *out)
{
	for (; *paths != NULL; paths++, out->len = 0)
		if (read_file(*paths, STORE_MAX, out))
			return realpath(*paths, NULL);
	return NULL;
}

static void
write_store(const char *path, struct span data)
{
	if (!write_file(path, data))
		builder_fail("write the box's certificates");
}

/* `inside` is NULL, or out of the box's sight, where there is none to cover. */
static void
cover(const char *inside, const char *replacement)
{
	autoclose const int fd = inside != NULL ? open_in_box(inside) : -1;

	if (fd != -1)
		tree_attach(tree_copy(AT_FDCWD, replacement, false), fd, "");
}

static void
put_java_string(struct buf *out, const char *text)
{
	buf_put_u8(out, 0);
	buf_put_u8(out, (uint8_t)strlen(text));
	buf_add_str(out, text);
}

/* Java reads no variable without saying so on every start. */
static void
add_to_keystore(struct span der)
{
	autobuf struct buf old = { 0 };
	autobuf struct buf new = { 0 };
	autofree char *path = read_store(keystores, &old);
	struct cursor in = cursor_over(buf_span(&old));
	const uint64_t magic = cursor_u64(&in);
	const uint32_t count = cursor_u32(&in);
	struct sha1 hash;

	if (magic != JKS_MAGIC || in.rest.len < sizeof(hash.bytes))
		return;
	buf_put_u64(&new, magic);
	buf_put_u32(&new, count + 1);
	buf_add(&new, in.rest.data, in.rest.len - sizeof(hash.bytes));
	buf_put_u32(&new, JKS_TRUSTED);
	put_java_string(&new, "jailbox");
	buf_put_u64(&new, 0); /* when it was added */
	put_java_string(&new, "X.509");
	buf_put_bytes(&new, der);
	hash = sha1_of(SPAN(JKS_SALT, sizeof(JKS_SALT) - 1), buf_span(&new));
	buf_add(&new, hash.bytes, sizeof(hash.bytes));
	write_store(STAGE_KEYSTORE, buf_span(&new));
	cover(path, STAGE_KEYSTORE);
}

static void
install(struct cursor *authority)
{
	const struct span pem = cursor_bytes(authority, authority->rest.len);
	const struct span der = cursor_bytes(authority, authority->rest.len);
	const struct span git = cursor_bytes(authority, authority->rest.len);
	autobuf struct buf bundle = { 0 };
	autofree char *path = read_store(bundles, &bundle);
	const mode_t mask = umask(022);

	buf_add_str(&bundle, "\n");
	buf_add_span(&bundle, pem);
	if (mkdir(STAGE_TRUST, 0755) == -1)
		builder_fail("make %s", BOX_TRUST);
	write_store(STAGE_TRUST TRUST_AUTHORITY, pem);
	write_store(STAGE_TRUST TRUST_BUNDLE, buf_span(&bundle));
	write_store(STAGE_TRUST TRUST_GIT_CONFIG, git);
	cover(BOX_TRUST, STAGE_TRUST);
	cover(path, STAGE_TRUST TRUST_BUNDLE);
	add_to_keystore(der);
	umask(mask);
}

void
trust_install(void)
{
	struct msg msg = { 0 };
	struct cursor in;

	/* A supervisor that has gone has said why. */
	if (!msg_receive(IPC_FD, &box_protocol, &msg) ||
	    msg.type != MSG_BOX_AUTHORITY)
		_exit(EXIT_FAILURE);
	in = cursor_over(buf_span(&msg.body));
	install(&in);
	buf_free(&msg.body);
}
