#include "regress/unit/unit.h"

#include <sys/param.h>

#include <pthread.h>
#include <string.h>

#include "common/base/jsonw.h"
#include "jbx-sandbox/guard/secret_rules.h"
#include "jbx-sandbox/guard/secrets.h"
#include "regress/guard/samples.h"

/* The rule that `text` breaks, or "". It is copied so that ASan sees its ends.
 */
static const char *
rule_of(const char *path, struct span text)
{
	autofree uint8_t *exact = xmalloc(text.len);
	struct secret secret;

	memcpy(exact, text.data, text.len);
	if (!secrets_find(path, SPAN(exact, text.len), true, true, &secret))
		return "";
	assert_true(secret.offset < text.len);
	return secret.rule;
}

static const char *
path_for(const struct sample *sample)
{
	return sample->config_only ? "deploy/app.yml" : "src/app.c";
}

static void
expect_sample(const struct sample *sample, struct span text, const char *how)
{
	const char *rule = rule_of(path_for(sample), text);

	if (strcmp(rule, sample->rule) != 0)
		fail_msg("%s, %s: found \"%s\"", sample->template, how, rule);
}

/* Each case is a path, a template and the rule that it breaks. */
static void
expect_cases(const char *const (*cases)[3], size_t count)
{
	uint64_t seed = 1;
	size_t wrong = 0;

	for (size_t i = 0; i < count; i++) {
		autobuf struct buf text = { 0 };
		const char *rule;

		sample_expand(&text, cases[i][1], &seed);
		rule = rule_of(cases[i][0], buf_span(&text));
		if (strcmp(rule, cases[i][2] != NULL ? cases[i][2] : "") != 0) {
			print_error(
			    "%s: found \"%s\"\n", buf_cstr(&text), rule);
			wrong++;
		}
	}
	assert_int_equal(wrong, 0);
}

static void
widen(struct buf *out, struct span text, size_t width, bool big_endian)
{
	for (size_t i = 0; i < text.len; i++)
		for (size_t j = 0; j < width; j++)
			buf_put_u8(out,
			    j == (big_endian ? width - 1 : 0) ? text.data[i] :
								0);
}

static void *
count_samples_found(void *count)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < nitems(samples); i++) {
		autobuf struct buf text = { 0 };
		struct secret secret;

		sample_expand(&text, samples[i].template, &seed);
		*(size_t *)count += secrets_find(path_for(&samples[i]),
		    buf_span(&text), true, true, &secret);
	}
	return NULL;
}

/* This runs first, while no rule has been compiled. */
TEST(threads_may_race_to_use_a_rule)
{
	pthread_t threads[4];
	size_t found[nitems(threads)] = { 0 };

	for (size_t i = 0; i < nitems(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL,
				     count_samples_found, &found[i]),
		    0);
	for (size_t i = 0; i < nitems(threads); i++) {
		assert_int_equal(pthread_join(threads[i], NULL), 0);
		assert_int_equal(found[i], nitems(samples));
	}
}

TEST(every_row_of_the_table_has_a_sample)
{
	for (size_t i = 0; i < secret_rule_count; i++) {
		const char *name = secret_rules[i].name;
		size_t rows = 0, found = 0;

		/* The files of regress/guard/kinds cover the other rows. */
		for (size_t j = 0; j < secret_rule_count; j++)
			rows += strcmp(secret_rules[j].name, name) == 0 &&
			    secret_rules[j].locate == NULL;
		for (size_t j = 0; j < nitems(samples); j++)
			found += strcmp(samples[j].rule, name) == 0;
		if (found < rows)
			fail_msg(
			    "add a sample of %s to regress/guard/samples.h",
			    name);
	}
}

TEST(samples_are_found_whatever_surrounds_them)
{
	static const struct {
		const char *before, *after;
	} settings[] = { { "", "" }, { "x = '", "';\r\n" },
		{ "\xef\xbb\xbf", "\n" }, { "caf\xe9 ", " \xe9" },
		{ "\"line\\n", "\\n\"" }, { "?v%3D", "&w" },
		{ "\033[32m", "\033[0m" },
		{ "\x12"
		  "3",
		    "\x01" },
		{ "<v>", "</v>" } };
	uint64_t seed = 2;

	for (size_t i = 0; i < nitems(samples); i++)
		for (size_t j = 0; j < nitems(settings); j++) {
			autobuf struct buf text = { 0 };

			buf_add_str(&text, settings[j].before);
			sample_expand(&text, samples[i].template, &seed);
			buf_add_str(&text, settings[j].after);
			expect_sample(
			    &samples[i], buf_span(&text), settings[j].before);
		}
}

/* A notebook's cell that holds JSON is a string within a string. */
TEST(samples_are_found_in_json_strings)
{
	uint64_t seed = 3;

	for (size_t i = 0; i < nitems(samples); i++) {
		autobuf struct buf text = { 0 };
		autobuf struct buf once = { 0 };
		autobuf struct buf twice = { 0 };

		sample_expand(&text, samples[i].template, &seed);
		jsonw_string(&once, buf_span(&text));
		jsonw_string(&twice, buf_span(&once));
		expect_sample(&samples[i], buf_span(&once), "in JSON");
		expect_sample(&samples[i], buf_span(&twice), "in JSON twice");
	}
}

TEST(samples_are_found_in_wide_text_at_any_alignment)
{
	uint64_t seed = 4;

	for (size_t i = 0; i < nitems(samples); i++)
		for (size_t form = 0; form < 16; form++) {
			autobuf struct buf text = { 0 };
			autobuf struct buf wide = { 0 };

			sample_expand(&text, samples[i].template, &seed);
			buf_add(&wide, "\xff\xfe\xfd", form / 4);
			widen(
			    &wide, buf_span(&text), form & 1 ? 4 : 2, form & 2);
			expect_sample(
			    &samples[i], buf_span(&wide), "in wide text");
		}
}

/* As the reader does it. Returns the offset, or SIZE_MAX. */
static size_t
find_in_pieces(struct span file, size_t piece)
{
	for (size_t at = 0;; at += piece - SECRET_OVERLAP) {
		const size_t len = MIN(piece, file.len - at);
		struct secret secret;

		if (secrets_find("a.c", SPAN(file.data + at, len), at == 0,
			at + len == file.len, &secret))
			return at + secret.offset;
		if (at + len == file.len)
			return SIZE_MAX;
	}
}

static size_t
plant_and_find(const char *template, size_t at, size_t width, size_t piece)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf file = { 0 };
	uint64_t seed = 5;

	buf_printf(&text, "%*s", (int)(at / width), "");
	sample_expand(&text, template, &seed);
	buf_printf(&text, "%*s", (int)(SECRET_OVERLAP / width), "");
	widen(&file, buf_span(&text), width, false);
	return find_in_pieces(buf_span(&file), piece);
}

TEST(a_cut_neither_hides_a_secret_nor_makes_one)
{
	const size_t piece = 2 * SECRET_OVERLAP;

	for (size_t width = 1; width <= 4; width *= 2) {
		for (size_t at = SECRET_OVERLAP - 64; at < piece + 64;
		     at += 508)
			assert_int_equal(
			    plant_and_find("npm_<a36>", at, width, piece), at);
		assert_int_equal(plant_and_find("xnpm_<a36>",
				     SECRET_OVERLAP - width, width, piece),
		    SIZE_MAX);
		assert_int_equal(plant_and_find("npm_<a50>", piece - 40 * width,
				     width, piece),
		    SIZE_MAX);

		/* Wide text is searched in pieces of its own. */
		for (size_t at = KIB(108); at < KIB(132); at += 1020)
			assert_int_equal(
			    plant_and_find("npm_<a36>", at, width, MIB(1)), at);
	}
}

TEST(secrets_are_found_as_people_write_them)
{
	static const char *const cases[][3] = {
		{ "k.java",
		    "\"-----BEGIN EC PRIVATE KEY-----\\n\" +\n  \"<b64>\\n\" +",
		    "private-key" },
		{ "k.ipynb",
		    "\"-----BEGIN PRIVATE KEY-----\\n\",\n    \"<b64>\\n\",",
		    "private-key" },
		{ "k.sh", "# -----BEGIN PRIVATE KEY-----\r\n# <b64>\r\n",
		    "private-key" },
		{ "k.txt",
		    "-----BEGIN PRIVATE KEY----- <b64> -----END PRIVATE KEY-----",
		    "private-key" },
		{ "k.json",
		    "-----BEGIN PRIVATE KEY-----\\n<a20>\\/<a20>\\u002B<a22>\\n",
		    "private-key" },
		{ "a.json", "{\"SecretAccessKey\": \"<a20>\\/<a19>\"}",
		    "aws-secret-access-key" },
		{ "a.py", "os.environ['AWS_SECRET_ACCESS_KEY'] = '<b40>'",
		    "aws-secret-access-key" },
		{ "a.yml", "token: ghp_<a36>", "github-token" },
		{ "a.py",
		    "mysql://shop:"
		    "Winter2024!@db.acme.io/x",
		    "url-password" },
		{ "a.php", "\"mongodb+srv:\\/\\/u:<a12>@c0.acme.net\"",
		    "url-password" },
		{ "a.java", "jdbc:mysql://db/x?user=u&password=<a12>",
		    "connection-password" },
		{ ".env.example",
		    "NEXTAUTH_SECRET=<b43>=", "secret-assignment" },
		{ "prod.env", "PAGERDUTY_TOKEN=<a20>", "secret-assignment" },
		{ "Dockerfile", "ENV MAPS_KEY=<a32>", "secret-assignment" },
		{ "Web.config", "<add key=\"ApiKey\" value=\"<a32>\"/>",
		    "secret-assignment" },
		{ "settings.xml", "<password><a20></password>",
		    "secret-assignment" },
		{ "pod.yaml", "- name: DB_PASSWORD\n  value: <a20>",
		    "secret-assignment" },
		{ "wg0.conf", "PrivateKey = <b43>=", "secret-assignment" },
		{ "APP.YML.BAK", "Authorization: Bearer <a40>",
		    "secret-assignment" },
		{ "settings.py", "SECRET_KEY = '<l20>$(<l9>%s<l17>'",
		    "secret-assignment" },
	};

	expect_cases(cases, nitems(cases));
}

TEST(stored_secrets_are_found_in_each_syntax_and_kind_of_file)
{
	static const char *const cases[][3] = {
		{ "a.yml", "DB_PASSWORD_2: <a24>", "secret-assignment" },
		{ "a.yml", "API_KEY_EU_WEST_1: <a32>", "secret-assignment" },
		{ "a.json", "\"apiKeyProd\": \"<a32>\"", "secret-assignment" },
		{ "a.ini", "password2=<a24>", "secret-assignment" },
		{ "wp-config.php", "define( 'DB_PASSWORD', '<a24>' );",
		    "secret-assignment" },
		{ "config/db.php", "'pw' => env('DB_PASSWORD', '<a24>')",
		    "secret-assignment" },
		{ "main.tf",
		    "variable \"db_password\" {\n  type = string\n  default = \"<a24>\"\n}",
		    "secret-assignment" },
		{ "Dockerfile.api", "FROM x\nENV API_KEY <a32>",
		    "secret-assignment" },
		{ "redis.conf", "requirepass <a32>", "secret-assignment" },
		{ "a.yml", "password: >-\n  <a24>\n", "secret-assignment" },
		{ "a.yml", "token: |\r\n  <a24>\r\n", "secret-assignment" },
		{ ".flaskenv", "SECRET_KEY=<a24>", "secret-assignment" },
		{ ".dev.vars", "API_KEY=<a24>", "secret-assignment" },
		{ "env.production", "API_KEY=<a24>", "secret-assignment" },
		{ "settings/production.py", "SECRET_KEY = '<a50>'",
		    "secret-assignment" },
		{ "environment.prod.ts", "{ apiKey: '<a32>' }",
		    "secret-assignment" },
		{ "app.config.js", "{apiKey:'<a32>'}", "secret-assignment" },
		{ "secrets.py", "API_KEY=\"<a32>\"", "secret-assignment" },
		{ "arduino_secrets.h", "#define API_KEY \"<a32>\"",
		    "secret-assignment" },
		{ "deploy.sh", "export DB_PASSWORD=<a24>",
		    "secret-assignment" },
		{ "a.http", "Authorization: Bearer <a40>",
		    "secret-assignment" },
		{ "a.yml", "private_key: 0x<h64>", "secret-assignment" },
		{ "a.yml", "RECAPTCHA_SECRET_KEY: 6L<a38>",
		    "secret-assignment" },
		{ "a.json", "\"sessionKey\": \"<b43>=\"", "secret-assignment" },
		{ "a.go", "Open(\"mysql\", \"app:<a16>@unix(/run/db)/app\")",
		    "connection-password" },
		{ "a.c", "const char *password = \"<a24>\";",
		    "secret-assignment" },
		{ "a.py",
		    "\"\"\"Doc.\"\"\"\nA = \"\"\"\npassword=<a16>\n\"\"\"\ntoken = '<a32>'",
		    "secret-assignment" },
		{ "a.ini", "password=\x93Maple<d4>!\x94", "secret-assignment" },
		{ "a.sh", "curl -u bob:<a14> https://acme.test",
		    "command-password" },
		{ "a.py", "smtp.login(user, '<a14>')", "call-password" },
		{ "a.tsv", "user\tpassword\rbob\tTulip<d4>!\r",
		    "secret-assignment" },
		{ "a.csv", "sep=;\nStaff\n\nuser;password\nbob;Tulip<d4>!\n",
		    "secret-assignment" },
		{ "secrets/db", "<a20>\r\n", "password-file" },
		{ "a.py", "connect(\"password=<a16> dbname=app\")",
		    "connection-password" },
		{ "a.py", "connect(\"host=db password='<a16>'\")",
		    "connection-password" },
	};

	expect_cases(cases, nitems(cases));
}

TEST(a_random_setting_counts_wherever_it_is_in_a_configuration_file)
{
	static const char *const cases[][2] = {
		{ "a.yml", "token: <a16>" },
		{ "a.yml", "STORAGE_KEY: <a24>" },
		{ "a.yml", "GITHUB_TOKEN_CI: <a24>" },
		{ "a.ini", "redispass=<a24>" },
		{ "a.sh", "API_KEY=<d32>" },
		{ "translations/app.yml", "password: <a24>" },
		{ "openapi-gateway.env", "PASSWORD=<a24>" },
		{ "application-swagger.yml", "password: <a24>" },
		{ "settings.py", "\"\"\"\napi_key = '<h32>'\n\"\"\"" },
		{ "config.js", "/*\n * apiKey: '<h32>'\n */" },
		{ "config.rb", "env = <<EOF\nAPI_KEY=<h32>\nEOF" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		const char *const row[1][3] = { { cases[i][0], cases[i][1],
		    "secret-assignment" } };

		expect_cases(row, 1);
	}
}

TEST(a_file_that_would_take_too_long_is_hidden)
{
	autobuf struct buf text = { 0 };

	while (text.len < MIB(1))
		buf_add_str(&text, "\"kty\"}");
	assert_string_equal(rule_of("a.c", buf_span(&text)), UNSCANNABLE_RULE);
	assert_string_equal(rule_of("a.c", SPAN(text.data, KIB(64))), "");
}

TEST(placeholders_examples_and_code_stay_visible)
{
	static const char *const cases[][3] = {
		{ "a.c", "" },
		{ "a.yml", "bypass_pin: <a24>" },
		{ "a.yml",
		    "API_KEY_ID: <a24>\nSECRET_NAME_2: <a24>\nTOKEN_URL: <a24>" },
		{ "a.yml", "PASSWORD_FILE: <a24>\nAUTH_TENANT: <h32>" },
		{ "a.json", "[\"password\", \"<a24>\"]" },
		{ "a.yml", "# the token <a24> has expired" },
		{ "a.tf",
		    "variable \"password\" {}\nvariable \"zone\" { default = \"<a24>\" }" },
		{ "a.json", "{\"token\":\"0x<h40>\"}" },
		{ "a.yml", "RECAPTCHA_SITE_KEY: 6L<a38>" },
		{ "a.json",
		    "{\"type\":\"jailbox-attestation\",\"sessionKey\":\"<b43>=\"}" },
		{ "a.sh",
		    "export DB_PASSWORD=\"$(cat /run/pw2)\" TOKEN=$CI_TOKEN_V2" },
		{ "a.go",
		    "\"user:password@tcp(db)/a\" \"%s:%s@tcp(%s)/a\" \"shopkeeper@tcp(db)\"" },
		{ "a.py", "connect(host=h, password=args.db_pw\n)" },
		{ "a.py", "\"host=db password={db_pw} user=a\"" },
		{ "keys.json", "\"key\": \"ctrl+alt+up\"" },
		{ "gradle.properties", "org.acme:acme-api:1.2.3=default" },
		{ "package-lock.json", "\"integrity\": \"sha512-<b86>==\"" },
		{ "deps.json",
		    "\"js-token\": \"sha512-<b86>==\", \"key\": \"<h40>\"" },
		{ "Cargo.lock", "checksum = \"<h64>\"" },
		{ "settings.py", "password = os.environ[\"PW\"]" },
		{ "settings.py", "password = os.environ.get('DB_PW_2')" },
		{ "a.md", "postgres://user:password@localhost/db" },
		{ "a.md",
		    "amqp://guest:guest@mq.acme.io redis://:my_secret123@r.acme.io" },
		{ "a.js",
		    "`mysql://${user}:${pw2}@db.acme.io` 'ftp://%s:%s@h' x://u:$DB_PW@h" },
		{ "a.md",
		    "https://joe:swordfish@www.example.com http://acme.io:8080/@me" },
		{ ".env.example",
		    "API_KEY=your-api-key-here\nTOKEN=<token>\nSECRET=\n"
		    "PASSWORD=changeme12345\nAUTH_TOKEN=xxxxxxxxxxxxxxxxxxxx\n" },
		{ "ci.yml",
		    "token: ${{secrets.NPM_TOKEN_2}}\npassword: $DB_PASSWORD_V2" },
		{ "api.json", "\"input_token\": \"ExclusiveStartShardId\"" },
		{ "a.tf",
		    "secret = \"arn:aws:secretsmanager:eu:1:secret:Db-<a16>\"" },
		{ "App.config", "PublicKeyToken=<h16>" },
		{ "users.yml", "password: $2b$12$<a53>" },
		{ "a.c",
		    "debug(\"pass\", \"MAC80211_LINKING\"); key = \"ctrl+F12\";" },
		{ "a.c", "/* Or pass \"video=fb:0x31B\" to the kernel. */" },
		{ "a.js",
		    "log('Password: ' + a1.b + '!'); token = next(\"T_STRING2\")" },
		{ "a.js",
		    "const PASSWORD_RE = '^(?=.*[0-9])[A-Za-z0-9!]{8,}$'" },
		{ "a.js", "/**\n * connect({ password: 'Maple2024!' })\n */" },
		{ "a.py",
		    "def f():\n    \"\"\"Like\n    token = '<a32>'\n    \"\"\"" },
		{ "a.py",
		    "smtp.login('shop2@acme.test', pw); secret = get('prod/db2')" },
		{ "de.json", "{\"password\": \"Passwort (mind. 8 Zeichen)\"}" },
		{ "a.json", "{\"result_key\": \"knowledgeBaseSummaries\"}" },
		{ "a.yml",
		    "password: ${DB_PASSWORD:?not set}\nsecretName: tls-2024" },
		{ "a.yml",
		    "password:\n  type: string\nzone:\n  default: Maple2024!" },
		{ "a.yml", "kind: Secret\ndata:\n  password: Y2hhbmdlbWU=" },
		{ "a.tf", "password = random_password.db2.result" },
		{ "a.sh",
		    "mkdir -p Build2024; mysql -u root -p shop; docker run -u 1:1" },
		{ "prod.env",
		    "DB_PASSWORD=\nAPI_SECRET=changeme\nUSE_PASSWORD=true" },
		{ "secrets/README.txt", "Put db_password2 here." },
		{ "it.json",
		    "\"a\": \"Le password inserite non coincidono tra loro\"" },
		{ "a.js", "passwordInput = root.find('#wpPassword2')" },
		{ "a.php",
		    "$cipher = is_string($password) ? 'aes256-cbc' : 'none';" },
		{ "a.xml", "<secret type='ceph' uuid='<h32>'/>" },
		{ "a.sh", "gpg --recv-keys <h40>" },
		{ "password.txt", "changeme\n" },
		{ "six.py",
		    "Moved(\"HTTPPasswordMgr\", \"urllib2\", \"urllib\")" },
		{ "lang/et/password.txt", "Tere @NAME@! @TITLE@ks" },
		{ "a.php", "'password' => 'required|string|min:8|max:64'," },
		{ "a.tsx",
		    "<input name=\"password\" placeholder=\"Min8Chars!\" />" },
		{ "a.test.ts", "password = 'StrongP@ssw0rd!'" },
		{ "package.json", "\"generate-password\": \"^1.7.1-beta.2\"" },
		{ "a.py", "db = 'mysql://bbuser:bbpasswd@dbhost/bbdb'" },
		{ "openapi.yaml", "example:\n  password: <a24>" },
		{ "a.md",
		    "AKIA"
		    "IOSFODNN7EXAMPLE" },
		{ "a.md",
		    "ghp_"
		    "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx" },
		{ "a.md",
		    "ghp_"
		    "1234567890abcdefghijklmnopqrstuvwxyz" },
		{ "a.md",
		    "sk_live_"
		    "YourSecretKeyGoesRightHere" },
		{ "a.md",
		    "sk_test_"
		    "4eC39HqLyjWDarjtT1zd<a4>" },
		{ "a.md",
		    "eyJhbGciOiJIUzI1NiJ9."
		    "eyJzdWIiOiIxMjM0NTY3ODkwIn0.<u43>" },
		{ "a.md",
		    "-----BEGIN RSA PRIVATE KEY-----\n<b64>\n...\n-----END RSA PRIVATE KEY-----" },
		{ "a.go",
		    "if strings.HasPrefix(s, \"-----BEGIN PRIVATE KEY-----\") {\n"
		    "\treturn parseUnencryptedPrivateKeyFromPemEncodedBytesOrFail(s)" },
		{ "a.pem", PEM("PUBLIC KEY", "") "\n" PEM("CERTIFICATE", "") },
		{ "jwks.json",
		    "{\"kty\": \"EC\", \"x\": \"<u43>\", \"y\": \"<u43>\"}" },
		{ "a.js", "<b30>AKIA<B16><b30> npm_config_registry" },
	};

	expect_cases(cases, nitems(cases));
}

TEST(a_quoted_password_may_have_any_punctuation)
{
	static const char *const forms[][2] = { { "a.yml", "password: \"%s\"" },
		{ "a.py", "DB_PASSWORD = '%s'" } };
	static const char alphabet[] =
	    LOWER UPPER DIGITS "!#$%&()*+,-./:;<=>?@[]^_{|}~";
	uint64_t seed = 7;
	size_t missed = 0;

	for (size_t i = 0; i < 1000; i++) {
		const char *const form = forms[i % 2][1];
		const size_t start = strcspn(form, "%");
		autobuf struct buf text = { 0 };

		buf_add(&text, form, start);
		for (size_t j = 0; j < 16; j++)
			buf_add(&text,
			    &alphabet[sample_random(&seed) % strlen(alphabet)],
			    1);
		buf_add_str(&text, form + start + 2);
		missed += rule_of(forms[i % 2][0], buf_span(&text))[0] == '\0';
	}

	/* A few look by chance like a template, such as "{...}". */
	assert_in_range(missed, 0, 10);
}

TEST(a_secret_is_found_behind_a_flood_of_near_misses)
{
	static const char *const floods[] = { "ghp_",
		"://a:", "key=", " PRIVATE KEY----", "\"kty\"",
		"AAAAAAAAAAAAAAAA.eyJ", "password:'", "login(", "mysql -p" };
	uint64_t seed = 6;

	for (size_t i = 0; i < nitems(floods); i++) {
		autobuf struct buf text = { 0 };

		while (text.len < KIB(32))
			buf_add_str(&text, floods[i]);
		sample_expand(&text, "\n----\nnpm_<a36>", &seed);
		assert_string_equal(
		    rule_of("a.yml", buf_span(&text)), "npm-token");
	}
}

TEST(configuration_is_told_by_name)
{
	assert_true(secrets_is_config("deploy/Values.YAML"));
	assert_true(secrets_is_config(".env.local.example"));
	assert_true(secrets_is_config("Dockerfile.prod"));
	assert_false(secrets_is_config("config.yml/main.c"));
	assert_false(secrets_is_config("package-lock.json"));
	assert_false(secrets_is_config(".example"));
	assert_false(secrets_is_config("Dockerfile.md"));
	assert_false(secrets_is_config("envelope.py"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_may_race_to_use_a_rule),
		cmocka_unit_test(every_row_of_the_table_has_a_sample),
		cmocka_unit_test(samples_are_found_whatever_surrounds_them),
		cmocka_unit_test(samples_are_found_in_json_strings),
		cmocka_unit_test(
		    samples_are_found_in_wide_text_at_any_alignment),
		cmocka_unit_test(a_cut_neither_hides_a_secret_nor_makes_one),
		cmocka_unit_test(secrets_are_found_as_people_write_them),
		cmocka_unit_test(
		    stored_secrets_are_found_in_each_syntax_and_kind_of_file),
		cmocka_unit_test(
		    a_random_setting_counts_wherever_it_is_in_a_configuration_file),
		cmocka_unit_test(a_file_that_would_take_too_long_is_hidden),
		cmocka_unit_test(placeholders_examples_and_code_stay_visible),
		cmocka_unit_test(
		    a_secret_is_found_behind_a_flood_of_near_misses),
		cmocka_unit_test(a_quoted_password_may_have_any_punctuation),
		cmocka_unit_test(configuration_is_told_by_name),
	};

	secrets_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
