#include "jbx-relayc/sovguard/envelope.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <sodium.h>

#include "common/base/log.h"
#include "common/text/json.h"
#include "common/wire/base64.h"

#define IV_SIZE 12
#define TAG_SIZE 16

/* An envelope with no data: its names and marks, the iv and the tag. */
#define EMPTY_SIZE (sizeof("{'iv':'','tag':'','data':''}") - 1 + 16 + 24)

static bool
decode(uint8_t *out, size_t room, size_t *len, struct span base64)
{
	return sodium_base642bin(out, room, (const char *)base64.data,
		   base64.len, NULL, len, NULL,
		   sodium_base64_VARIANT_ORIGINAL) == 0;
}

static bool
decode_exactly(uint8_t *out, size_t size, struct span base64)
{
	size_t len = 0;

	return decode(out, size, &len, base64) && len == size;
}

bool
envelope_key_parse(struct envelope_key *key, const char *base64)
{
	return decode_exactly(key->bytes, sizeof(key->bytes), span_of(base64));
}

size_t
envelope_capacity(size_t size)
{
	return (size - EMPTY_SIZE) / 4 * 3;
}

void
put_base64_string(struct buf *out, struct span bytes)
{
	buf_add_str(out, "\"");
	base64_encode(out, bytes);
	buf_add_str(out, "\"");
}

/* Encrypt `data` in place and fill in `tag`, or decrypt it and check `tag`. */
static bool
crypt_in_place(const struct envelope_key *key, const uint8_t iv[IV_SIZE],
    uint8_t tag[TAG_SIZE], struct buf *data, bool encrypt)
{
	EVP_CIPHER_CTX *cipher = xcheck(EVP_CIPHER_CTX_new());
	uint8_t *end = buf_reserve(data, EVP_MAX_BLOCK_LENGTH);
	int len;
	const bool ok = EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL,
			    key->bytes, iv, encrypt) == 1 &&
	    EVP_CipherUpdate(
		cipher, data->data, &len, data->data, (int)data->len) == 1 &&
	    (encrypt ||
		EVP_CIPHER_CTX_ctrl(
		    cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag) == 1) &&
	    EVP_CipherFinal_ex(cipher, end, &len) == 1 &&
	    (!encrypt ||
		EVP_CIPHER_CTX_ctrl(
		    cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag) == 1);

	EVP_CIPHER_CTX_free(cipher);
	return ok;
}

void
envelope_seal(struct buf *out, const struct envelope_key *key, struct span text)
{
	autobuf struct buf data = { 0 };
	uint8_t iv[IV_SIZE], tag[TAG_SIZE];

	buf_add_span(&data, text);
	if (RAND_bytes(iv, sizeof(iv)) != 1 ||
	    !crypt_in_place(key, iv, tag, &data, true))
		fatal("OpenSSL cannot encrypt with AES-256-GCM");
	buf_add_str(out, "{\"iv\":");
	put_base64_string(out, SPAN(iv, sizeof(iv)));
	buf_add_str(out, ",\"tag\":");
	put_base64_string(out, SPAN(tag, sizeof(tag)));
	buf_add_str(out, ",\"data\":");
	put_base64_string(out, buf_span(&data));
	buf_add_str(out, "}");
}

bool
envelope_open(
    struct buf *out, const struct envelope_key *key, struct span envelope)
{
	struct error ignored;
	json_auto_t *object = json_parse(envelope, &ignored);
	const struct span base64 = json_span(json_object_get(object, "data"));
	autobuf struct buf data = { 0 };
	uint8_t iv[IV_SIZE], tag[TAG_SIZE];

	if (!decode_exactly(
		iv, sizeof(iv), json_span(json_object_get(object, "iv"))) ||
	    !decode_exactly(
		tag, sizeof(tag), json_span(json_object_get(object, "tag"))) ||
	    !decode(buf_reserve(&data, base64.len), base64.len, &data.len,
		base64) ||
	    !crypt_in_place(key, iv, tag, &data, false))
		return false;
	buf_add_span(out, buf_span(&data));
	return true;
}
