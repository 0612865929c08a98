#include "jbx-broker/authority.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <sodium.h>

#include "common/base/log.h"

#define DAY (24L * 60 * 60)

/* Some clients refuse a certificate that is good for over 398 days. */
#define LIFETIME (396 * DAY)

static void
check(bool done)
{
	const char *reason = ERR_reason_error_string(ERR_peek_last_error());

	if (!done)
		fatal("cannot make a certificate for the box: %s; check the "
		      "system's OpenSSL configuration",
		    reason != NULL ? reason : "OpenSSL failed");
}

static EVP_PKEY *
make_key(void)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_EC, NULL);
	EVP_PKEY *key = NULL;

	check(context != NULL && EVP_PKEY_keygen_init(context) == 1 &&
	    EVP_PKEY_CTX_set_ec_paramgen_curve_nid(
		context, NID_X9_62_prime256v1) == 1 &&
	    EVP_PKEY_keygen(context, &key) == 1);
	EVP_PKEY_CTX_free(context);
	return key;
}

/* The subject has the serial number, so that no two boxes' are alike. */
static X509 *
begin_certificate(EVP_PKEY *key, const char *title)
{
	X509 *certificate = xcheck(X509_new());
	autofree char *name = NULL;
	uint64_t serial;

	randombytes_buf(&serial, sizeof(serial));
	name = xasprintf("%s %016llx", title, (unsigned long long)serial);
	check(X509_set_version(certificate, 2) == 1 &&
	    ASN1_INTEGER_set_uint64(
		X509_get_serialNumber(certificate), serial) == 1 &&
	    X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) != NULL &&
	    X509_gmtime_adj(X509_getm_notAfter(certificate), LIFETIME) !=
		NULL &&
	    X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate),
		NID_commonName, MBSTRING_ASC, (const uint8_t *)name, -1, -1,
		0) == 1 &&
	    X509_set_pubkey(certificate, key) == 1);
	return certificate;
}

/* `value` is in the syntax of x509v3_config(5). */
static void
extend(X509 *certificate, X509 *issuer, int nid, const char *value)
{
	X509_EXTENSION *extension;
	X509V3_CTX context = { 0 };

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	extension = X509V3_EXT_nconf_nid(NULL, &context, nid, value);
	check(
	    extension != NULL && X509_add_ext(certificate, extension, -1) == 1);
	X509_EXTENSION_free(extension);
}

/* Python's strict verification wants the identifiers of both keys. */
static void
sign(X509 *certificate, const struct authority *authority)
{
	X509 *issuer = authority->certificate;

	extend(certificate, issuer, NID_subject_key_identifier, "hash");
	if (certificate != issuer)
		extend(certificate, issuer, NID_authority_key_identifier,
		    "keyid:always");
	check(X509_set_issuer_name(
		  certificate, X509_get_subject_name(issuer)) == 1 &&
	    X509_sign(certificate, authority->key, EVP_sha256()) > 0);
}

/* A permitted name includes those under it, so a wildcard needs no more. */
static void
put_constraints(struct buf *out, const struct keyring *keyring)
{
	buf_add_str(
	    out, "critical,excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
	for (size_t i = 0; i < keyring->count; i++) {
		const struct strlist *hosts = &keyring->keys[i].hosts;

		for (size_t j = 0; j < hosts->count; j++) {
			autofree char *name =
			    secret_host_pattern(hosts->items[j]);

			buf_printf(out, ",permitted;DNS:%s",
			    name + strspn(name, "*."));
		}
	}
}

void
authority_make(struct authority *authority, const struct keyring *keyring)
{
	autobuf struct buf constraints = { 0 };
	X509 *own;

	*authority = (struct authority){ make_key() };
	own = authority->certificate =
	    begin_certificate(authority->key, "Jailbox box");
	put_constraints(&constraints, keyring);
	extend(own, own, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
	extend(own, own, NID_key_usage, "critical,keyCertSign");
	extend(own, own, NID_name_constraints, buf_cstr(&constraints));
	sign(own, authority);
}

static void
put_certificate(struct buf *out, X509 *certificate, bool as_pem)
{
	BIO *memory = xcheck(BIO_new(BIO_s_mem()));
	char *data;
	long len;

	check((as_pem ? PEM_write_bio_X509(memory, certificate) :
			i2d_X509_bio(memory, certificate)) == 1);
	len = BIO_get_mem_data(memory, &data);
	buf_put_bytes(out, SPAN(data, (size_t)len));
	BIO_free(memory);
}

void
authority_put(struct buf *out, const struct authority *authority)
{
	put_certificate(out, authority->certificate, true);
	put_certificate(out, authority->certificate, false);
}

void
authority_certify(struct authority *authority, SSL *ssl, const char *host)
{
	autofree char *name = xasprintf("DNS:%s", host);
	X509 *issuer = authority->certificate, *leaf;

	if (authority->server_key == NULL)
		authority->server_key = make_key();
	leaf = begin_certificate(authority->server_key, "Jailbox broker");
	extend(leaf, issuer, NID_basic_constraints, "critical,CA:FALSE");
	extend(leaf, issuer, NID_key_usage, "critical,digitalSignature");
	extend(leaf, issuer, NID_ext_key_usage, "serverAuth");
	extend(leaf, issuer, NID_subject_alt_name, name);
	sign(leaf, authority);
	check(SSL_use_certificate(ssl, leaf) == 1 &&
	    SSL_use_PrivateKey(ssl, authority->server_key) == 1);
	X509_free(leaf);
}
