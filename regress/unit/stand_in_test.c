/* The text of the box's stand-ins. No row may let the word SECRET through. */
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/redact.h"
#include "regress/unit/unit.h"

/* In two parts, so that no scanner takes this file for a leak. */
#define TOKEN \
	"ghp_" \
	"R8mZq2Lx7Vb4Nc9Ks1Td6Wf3Hj5Yp0Ga8Ue2"
#define GONE "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"

/* A row is a text and its stand-in, or a text alone if that stays whole. */
static void
check_rows(void (*redact)(struct buf *, struct span),
    const char *const rows[][2], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		autobuf struct buf out = { 0 };

		redact(&out, span_of(rows[i][0]));
		assert_string_equal(
		    buf_cstr(&out), rows[i][rows[i][1] != NULL]);
	}
}

TEST(an_environment_file_keeps_only_its_names)
{
	static const char *const rows[][2] = {
		{ "A=SECRET\r\n# SECRET=1\r\n  export\tb_2 = SECRET # it's\nC=",
		    "A=\nexport b_2=\nC=\n" },
		{ "A=\"x\nSECRET=1\n\"\nB='x\nSECRET=1'\nC=`\nSECRET=1`\nD=1",
		    "A=\nB=\nC=\nD=\n" },
		{ "A=\"x\\\"\nSECRET=1\"\n", "A=\n" },
		{ "A='x\\'\nB='\nSECRET=1\n'\n", "A=\n" },
		{ "A=x\\\r\nSECRET=1\\\nSECRET=2\nB=1", "A=\nB=\n" },
		{ "A=x\"\nSECRET=1\"\nB=O'Hara\nC=1\n", "A=\nB=\nC=\n" },
		{ "A=\"\"\"\nSECRET=1\n\"\"\"\nB=1", "A=\nB=\n" },
		{ "A=\"never closed\nSECRET=1\n", "A=\n" },
		{ "A=-----BEGIN\nSECRET/x\nSECRET=\nSECRET==\nB=1",
		    "A=\nB=\n" },
		{ "A=x\nxSECRET=\n", "A=\n" },
		{ "A={\nSECRET=1\n}\nB=$(cat <<E\n)\nSECRET=1\nE\n)",
		    "A=\nB=\n" },
		{ "A=1\rSECRET=2\r", "A=\n" },
		{ "SECRET\nhttps://a.test/?SECRET=1\n", "" },
	};

	check_rows(redact_environment, rows, nitems(rows));
}

TEST(npmrc_keeps_an_allowlist)
{
	static const char *const rows[][2] = {
		{ "ignore-scripts=true\n@a:registry=https://a.test/@a/\n"
		  "public-hoist-pattern[]=*x*\nsave-exact\n" },
		{ "_auth=SECRET\r\nfund = false ; SECRET\r\n#tag=SECRET",
		    "fund=false\n" },
		{ "//a.test/:_authToken=SECRET\nproxy=http://SECRET\n", "" },
		{ "registry=\"https://me:SE/CR@ET@a.test/x?SECRET\"",
		    "registry=https://a.test/x\n" },
		{ "registry=https://a.test/SECRET12SECRET34SECRET/me/",
		    "registry=https://a.test/xxxxxxxxxxxxxxxxxxxxxx/me/\n" },
	};

	check_rows(redact_npmrc, rows, nitems(rows));
}

static void
redact_compact_gitconfig(struct buf *out, struct span text)
{
	redact_gitconfig(out, text, true);
}

TEST(gits_configuration_keeps_an_allowlist)
{
	static const char *const rows[][2] = {
		{ "[remote \"a\"]\nurl=git@a.test:b.git\nurl=ssh://git@a.test/b\n"
		  "url=https://a.test/@b\n[user]\nname=\"A \\\"B\\\"\"\n" },
		{ "\xef\xbb\xbf[Core] Bare\r\n\tabbrev = 9 # SECRET\r\n",
		    "[core]\nbare=true\nabbrev=9\n" },
		{ "[branch.Main]\nremote=a\n",
		    "[branch \"main\"]\nremote=a\n" },
		{ "[http]\nproxy=bob:SECRET@host:8080\n[tool]\napi-key=SECRET",
		    "" },
		{ "[a]\nb = x \\\r\n[user]name=SECRET\n", "" },
		{ "[remote \"a\"]\nurl=https://SECRET@a.test/b\nurl=me:SECRET@a:b",
		    "[remote \"a\"]\nurl=https://a.test/b\nurl=a:b\n" },
		{ "[url \"ssh://me:SECRET@a.test/\"]\ninsteadOf=a:\n",
		    "[url \"ssh://a.test/\"]\ninsteadof=a:\n" },
		{ "[filter \"x\"]\nclean=crypt SECRET\nrequired\n",
		    "[filter \"x\"]\nrequired=true\n" },
		{ "[user]\nname=\"open\nemail=SECRET\n", "" },
	};

	check_rows(redact_compact_gitconfig, rows, nitems(rows));
}

TEST(a_finding_goes_with_all_that_may_be_another)
{
	static const char *const rows[][3] = {
		{ "a.js",
		    "import a from 'a';\nf(\"" TOKEN "\"); // SECRET\n"
		    "const pass =\n'SECRET';\ng('SECRET12SECRET34');\n",
		    "import a from 'a';\nf(\"" GONE "\"); // xxxxxx\n"
		    "const pass =\n'xxxxxx';\ng('xxxxxxxxxxxxxxxx');\n" },
		{ "a.py", "a = '" TOKEN "'\nkey = '''\nSECRET\n'''\nb = 'b'\n",
		    "a = '" GONE "'\nkey = '''\nxxxxxx\n'''\nb = 'b'\n" },
		{ "a.yml",
		    "a: '" TOKEN "'\r\nport: 80\r\nauth:\r\n  pin: 905\r\n"
		    "  on: true\r\nkey: |\r\n  SECRET: SECRET\r\nb: c\r\n",
		    "a: '" GONE "'\r\nport: 80\r\nauth:\r\n  pin: 111\r\n"
		    "  on: true\r\nkey: |\r\n  xxxxxxx xxxxxx\r\nb: c\r\n" },
		{ "a.xml",
		    "<a b=\"" TOKEN "\">\n<password>SECRET</password>\n</a>",
		    "<a b=\"" GONE "\">\n<password>xxxxxx</password>\n</a>" },
		{ "a.ini", "a=\"" TOKEN "\"\npwd = SECRET#SECRET SECRET\n",
		    "a=\"" GONE "\"\npwd = xxxxxxxxxxxxx xxxxxx\n" },
		{ "a.c",
		    "-----BEGIN RSA PRIVATE"
		    " KEY-----\n"
		    "MIIEowIBAAKCAQEAu1SU1LfVLPHCozMxH2Mo4lgOEePzNm0tRgeLezV6ffAt0gun\n"
		    "VTLw7onLRnrq0/IzW7yWR7QkrmBL7jTKEn5u+qKhbwKfBstIs+bMY2Zkp18gnTxK\n",
		    "" },
		{ "a.txt", "SECRET, in which the scanner now finds nothing",
		    "" },
	};

	secrets_init();
	for (size_t i = 0; i < nitems(rows); i++) {
		autobuf struct buf out = { 0 };

		redact_findings(&out, span_of(rows[i][1]), rows[i][0]);
		assert_string_equal(buf_cstr(&out), rows[i][2]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_environment_file_keeps_only_its_names),
		cmocka_unit_test(npmrc_keeps_an_allowlist),
		cmocka_unit_test(gits_configuration_keeps_an_allowlist),
		cmocka_unit_test(a_finding_goes_with_all_that_may_be_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
