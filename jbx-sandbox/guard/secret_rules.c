#include "jbx-sandbox/guard/secret_rules.h"

#include "jbx-sandbox/guard/assignment.h"
#include "jbx-sandbox/guard/command.h"
#include "jbx-sandbox/guard/plausible.h"
#include "jbx-sandbox/guard/secret_name.h"
#include "jbx-sandbox/guard/setting.h"

#define ALNUM "[A-Za-z0-9]"
#define BASE64 "[A-Za-z0-9+/]"
#define BASE64URL "[A-Za-z0-9_-]"
#define HEX "[0-9a-f]"
#define END "(?:[^A-Za-z0-9]|$)"

/* The secret part of a token: `count` of `class`, and no more. */
#define BODY(class, count) "(" class "{" count "})" END

/* The start of a token whose length its issuer does not fix. */
#define AT_LEAST(class, count) "(" class "{" count ",128})"

/* Between a name and its value, in most languages and inside JSON strings. */
#define QUOTE "\\\\{0,3}[\"'`]?"
#define ASSIGN \
	QUOTE "(?:\\]|,?\\s{1,40}\"?value\"?)?" \
	      "[ \\t]{0,40}(?:=>|:=|[:=>])[ \\t]{0,40}" QUOTE

/* What may end a secret's name: DB_PASSWORD_2, API_KEY_PROD, apiKeyProd. */
#define SUFFIX \
	"(?:[0-9]{1,2}|prod|production|staging|live|dev|(?:[_-][a-z0-9]{1,12}){1,3})?"

/* Other forms of assignment. The last two count only after words like ENV. */
#define YAML_BLOCK ":[ \\t]{1,8}[>|][+-]?[ \\t]{0,8}[\\r\\n]{1,2}[ \\t]{1,40}"
#define TERRAFORM_DEFAULT \
	"\" ?\\{[^{}]{0,400}?\\bdefault[ \\t]{0,40}=[ \\t]{0,8}\""
#define NEXT_ARGUMENT "[\"'][ \\t]{0,8},[ \\t]{0,40}[\"']"
#define NEXT_WORD "[ \\t]{1,40}[\"']?"

#define URL_USER "[^\\x00-\\x20\"'/:<>\\\\`]{0,64}"
#define URL_PASSWORD "[^\\x00-\\x20\"/<>\\\\`]{4,128}"
#define LOOSE (PATTERN_ANY_CASE | PATTERN_MIDWORD)

/* clang-format off */
const struct secret_rule secret_rules[] = {
	/* Private keys. */
	{ "private-key", { "PRIVATE KEY", "(?: BLOCK)? ?----", 0, "[A-Z0-9] " },
	    plausible_key },
	{ "private-key-base64", { "LS0tLS1CRUdJTiB",
	    "(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|EU0EgUFJJ|PUEVOU1NI|FTkNSWVBU)"
	    BASE64 "{28}(" BASE64 "{20})" } },
	{ "putty-private-key", { "Private-Lines: ", "[0-9]{1,3}",
	    PATTERN_MIDWORD }, plausible_key },
	{ "xml-private-key", { "</InverseQ>", "\\s{0,40}<D>" AT_LEAST(BASE64, "80"),
	    PATTERN_MIDWORD } },
	{ "openvpn-private-key", { "OpenVPN Static key V1-", "-{4}[\\s\\\\rn]{1,8}(" HEX "{32})" } },
	{ "age-secret-key", { "AGE-SECRET-KEY-1", BODY("[A-Z0-9]", "58") } },
	{ "json-web-key", { "\"kty", "\\\\{0,3}\"", PATTERN_MIDWORD },
	    plausible_json_key },

	/* Clouds and hosting. */
	{ "aws-access-key-id", { "AKIA|ASIA|ABIA|ACCA",
	    "([A-Z0-9]{16})(?:[^A-Za-z0-9+/]|/[0-9]{8}/|$)" } },
	{ "aws-secret-access-key", { "secret_access_key|secretaccesskey|"
	    "aws_secret_key", ASSIGN BODY("(?:" BASE64 "|\\\\/)", "40"), LOOSE },
	    plausible_mixed },
	{ "aws-bedrock-key", { "ABSKQmVkcm9ja0FQSUtleS",
	    AT_LEAST(BASE64, "80") } },
	{ "aws-bedrock-key", { "bedrock-api-key-", AT_LEAST(BASE64, "40") } },
	{ "alibaba-access-key", { "LTAI", BODY(ALNUM, "20") }, plausible_mixed },
	{ "azure-storage-key", { "AccountKey=|SharedAccessKey=",
	    "(" BASE64 "{43,86})=" } },
	{ "azure-client-secret", { "7Q~|8Q~", BODY("[\\w~.-]", "31,34"),
	    PATTERN_MIDWORD, "[\\w~.-]{3}" }, plausible_mixed },
	{ "digitalocean-token", { "dop_v1_|doo_v1_|dor_v1_", BODY(HEX, "64") } },
	{ "fly-token", { "fm2_", AT_LEAST(BASE64, "100") } },
	{ "google-api-key", { "AIza", BODY(BASE64URL, "35") }, plausible_mixed },
	{ "google-oauth-secret", { "GOCSPX-", BODY(BASE64URL, "28") } },
	{ "google-oauth-token", { "ya29.", "(?:c\\.)?" AT_LEAST(BASE64URL, "60") } },
	{ "heroku-token", { "HRKU-", AT_LEAST(BASE64URL, "36") } },
	{ "netlify-token", { "nfp_", BODY(ALNUM, "36") } },
	{ "planetscale-token", { "pscale_",
	    "(?:tkn|pw|oauth)_" AT_LEAST("[\\w.=-]", "32") } },
	{ "supabase-token", { "sbp_", BODY(HEX, "40") } },
	{ "supabase-token", { "sb_secret_", BODY(BASE64URL, "31") },
	    plausible_mixed },
	{ "tailscale-key", { "tskey-",
	    "[a-z]{3,8}-" ALNUM "{8,24}-" AT_LEAST(ALNUM, "20") } },

	/* Infrastructure and secret stores. */
	{ "1password-token", { "ops_eyJ", AT_LEAST(BASE64, "120") } },
	{ "databricks-token", { "dapi", BODY(HEX, "32") } },
	{ "doppler-token", { "dp.pt|dp.st|dp.sa|dp.ct|dp.scim|dp.audit",
	    "\\.(?:[a-z0-9_-]{2,35}\\.)?" BODY(ALNUM, "40,44") } },
	{ "grafana-token", { "glsa_", "(" ALNUM "{32})_" HEX "{8}" } },
	{ "grafana-token", { "glc_eyJ", AT_LEAST(BASE64, "60") } },
	{ "new-relic-key", { "NRAK-", BODY("[A-Z0-9]", "27") } },
	{ "openshift-token", { "sha256~", BODY(BASE64URL, "43") } },
	{ "pulumi-token", { "pul-", BODY(HEX, "40") } },
	{ "sentry-token", { "sntryu_", BODY(HEX, "64") } },
	{ "sentry-token", { "sntrys_eyJ",
	    "[A-Za-z0-9+/=]{40,400}_" BODY(BASE64, "43") } },
	{ "terraform-token", { ".atlasv1.", AT_LEAST(BASE64URL, "60"),
	    PATTERN_MIDWORD, ALNUM "{14}" } },
	{ "vault-token", { "hvs.|hvb.|hvr.", AT_LEAST(BASE64URL, "24") },
	    plausible_random },

	/* Code hosting and project tools. */
	{ "atlassian-token", { "ATATT3|ATCTT3", AT_LEAST(BASE64URL, "100") } },
	{ "circleci-token", { "CCIPAT_|CCIPRJ_",
	    ALNUM "{20,24}_" BODY(HEX, "40") } },
	{ "figma-token", { "figd_", AT_LEAST(BASE64URL, "40") }, plausible_mixed },
	{ "github-token", { "ghp_|gho_|ghu_|ghs_|ghr_", AT_LEAST(ALNUM, "36") } },
	{ "github-token", { "github_pat_", AT_LEAST("\\w", "82") } },
	{ "gitlab-token", { "glpat-|gldt-|glrt-|glptt-|glcbt-|gloas-|glsoat-|"
	    "glagent-|glft-|glimt-|glffct-|GR1348941", AT_LEAST(BASE64URL, "20") } },
	{ "linear-key", { "lin_api_", BODY(ALNUM, "40") } },
	{ "notion-token", { "ntn_", "[0-9]{11}" BODY(ALNUM, "35") } },
	{ "postman-key", { "PMAK-", HEX "{24}-" BODY(HEX, "34") } },
	{ "sonarqube-token", { "squ_|sqp_|sqa_", BODY(HEX, "40") } },
	{ "sourcegraph-token", { "sgp_", "(?:" HEX "{16}_|local_)?" BODY(HEX, "40") } },

	/* Payments and shops. */
	{ "braintree-token", { "access_token$production$",
	    "[a-z0-9]{16}\\$" BODY(HEX, "32") } },
	{ "shopify-token", { "shpat_|shpca_|shppa_|shpss_",
	    BODY("[0-9a-fA-F]", "32") } },
	{ "square-token", { "sq0atp-|sq0csp-", BODY(BASE64URL, "22,43") } },
	{ "stripe-key", { "sk_live_|rk_live_|sk_test_|rk_test_|sk_prod_|rk_prod_",
	    AT_LEAST(ALNUM, "24") } },
	{ "stripe-webhook-secret", { "whsec_", AT_LEAST(BASE64, "32") } },

	/* Chat and mail. */
	{ "brevo-key", { "xkeysib-", "(" HEX "{64})-" ALNUM "{16}" } },
	{ "discord-webhook", { "/api/webhooks/",
	    "[0-9]{17,20}/" AT_LEAST(BASE64URL, "60"), PATTERN_MIDWORD } },
	{ "mailchimp-key", { "-us", "[0-9]{1,2}" END, PATTERN_MIDWORD,
	    HEX "{32}" }, plausible_prefix },
	{ "sendgrid-key", { "SG.", BASE64URL "{22}\\." BODY(BASE64URL, "43") } },
	{ "slack-token", { "xox", "[abeoprs]-(?:[0-9]{1,14}-){1,3}"
	    AT_LEAST(ALNUM, "20") } },
	{ "slack-token", { "xapp-", "[0-9]-[A-Z0-9]{9,13}-[0-9]{10,14}-"
	    AT_LEAST(ALNUM, "32") } },
	{ "slack-webhook", { "hooks.slack.com/", "(?:services|workflows|triggers)"
	    "/(?:[A-Z0-9]{8,20}/){2,3}" AT_LEAST(ALNUM, "23") } },
	{ "teams-webhook", { "IncomingWebhook/", BODY(HEX, "32") } },
	{ "telegram-bot-token", { ":AA", BODY(BASE64URL, "33"), PATTERN_MIDWORD,
	    "[0-9]{8}" }, plausible_mixed },

	/* Package registries. */
	{ "clojars-token", { "CLOJARS_", BODY(HEX, "60") } },
	{ "docker-token", { "dckr_pat_|dckr_oat_", AT_LEAST(BASE64URL, "27") } },
	{ "jfrog-token", { "AKCp", BODY(ALNUM, "69") } },
	{ "npm-token", { "npm_", BODY(ALNUM, "36") }, plausible_mixed },
	{ "nuget-key", { "oy2", BODY("[a-z0-9]", "43") } },
	{ "pypi-token", { "pypi-AgE", BASE64URL "{20}" AT_LEAST(BASE64URL, "50") } },
	{ "rubygems-key", { "rubygems_", BODY(HEX, "48") } },

	/* AI. */
	{ "anthropic-key", { "sk-ant-",
	    "[a-z]{3,5}[0-9]{2}-" AT_LEAST(BASE64URL, "80") } },
	{ "groq-key", { "gsk_", BODY(ALNUM, "52") } },
	{ "hugging-face-token", { "hf_|api_org_", BODY(ALNUM, "34") },
	    plausible_mixed },
	{ "langsmith-key", { "lsv2_", "(?:pt|sk)_(" HEX "{32})_" HEX "{10}" } },
	{ "openai-key", { "sk-proj-|sk-svcacct-|sk-admin-",
	    AT_LEAST(BASE64URL, "40") }, plausible_mixed },
	{ "openai-key", { "sk-", BODY(ALNUM, "32,64") }, plausible_random },
	{ "openrouter-key", { "sk-or-v1-", BODY(HEX, "64") } },
	{ "perplexity-key", { "pplx-", BODY(ALNUM, "48") } },
	{ "pinecone-key", { "pcsk_", ALNUM "{5,7}_" AT_LEAST(ALNUM, "60") } },
	{ "replicate-token", { "r8_", BODY(ALNUM, "37") }, plausible_mixed },
	{ "xai-key", { "xai-", BODY(ALNUM, "80") } },

	/* Forms that belong to no one provider. */
	{ "jwt", { ".eyJ", "(?:" BASE64URL "{2000}|" BASE64URL "{10,2000}\\."
	    AT_LEAST(BASE64URL, "40") ")", PATTERN_MIDWORD, BASE64URL "{16}" },
	    plausible_jwt },
	{ "url-password", { "://|:\\/\\/", URL_USER ":(" URL_PASSWORD ")@[\\w\\[]",
	    PATTERN_MIDWORD }, plausible_url },
	{ "connection-password", { ";password=|; password=|;pwd=|; pwd=|"
	    "&password=|?password=", "([^\\x00-\\x20\"'`;&<>\\\\]{6,128})", LOOSE },
	    plausible_connection },
	{ "connection-password", { "@tcp(|@unix(", "", PATTERN_MIDWORD },
	    plausible_go_dsn },
	/* The literal starts late because "pass" is common. */
	{ "connection-password", { "ssword=", "'?([^\\x00-\\x20\"'`<>\\\\]{6,128})",
	    PATTERN_MIDWORD, "[ \"'`]pa" }, plausible_libpq },
	{ "password-hash", { ":$1$|:$5$|:$6$|:$y$|:$2a$|:$2b$|:$2y$|:$apr1$",
	    "[\\w./$=]{2,48}\\$?([\\w./]{22,86})(?:[:\\r\\n]|$)", PATTERN_MIDWORD, "\\w" },
	    plausible_mixed },
	{ "url-token", { "://", "([\\w-]{20,128}):?(?:x-oauth-basic)?@\\w",
	    PATTERN_MIDWORD }, plausible_url_token },
	{ "url-signature", { "sig=|X-Amz-Signature=", "([A-Za-z0-9%+/]{43,128})",
	    0, "[?&;]" }, plausible_random },

	/* Places in text where a secret of no known form may be. */
	{ "secret-assignment", { SECRET_NAME_LITERALS,
	    "\\w*[\"']? *[:=] *[\"'][^\\s\"']{8,}[\"']", LOOSE | PATTERN_LITERAL },
	    .locate = locate_assigned },
	{ "secret-assignment", { "secret|pass|pwd|token|key|auth|credential",
	    "(?:word|wd|phrase|orization|[_.-]?(?:base|value|data))?" SUFFIX
	    "(?:" ASSIGN "|" YAML_BLOCK "|" TERRAFORM_DEFAULT "|" NEXT_ARGUMENT "|"
	    NEXT_WORD ")"
	    "(?:bearer |basic |token )?([^\\x00-\\x20\"'`,<\\\\\\x7f-\\xff]{12,256})",
	    LOOSE }, .locate = locate_setting, .config_only = true },
	{ "call-password", { "connect|login|signin|authenticat|w pdo|mysqli|"
	    "sequelize|ldap_bind|simple_bind|wifi.begin|superuser|hmac|jwt.|"
	    "keyspec|fernet|cookieparser|client",
	    "(?:e|ion|_s|\\.new|sign|encode|decode|verify)?\\(", LOOSE },
	    .locate = locate_in_call },
	{ "command-password", { " -p| -P| -a| -w| -s| -k| -N| -A| -u| -U|--user|"
	    "-proxy-user", "", PATTERN_MIDWORD }, .locate = locate_after_flag },
	{ "command-password", { "sqlplus |expdp |impdp |sqlldr |rman |oracle:thin:",
	    "(?:-\\w+ |userid=|target )?[\"']?\\w{1,30}/" }, .locate = locate_next_word },
	{ "command-password", { "identified by ", "", PATTERN_ANY_CASE },
	    .locate = locate_next_word },
	{ "command-password", { "expect ", "[^\\n]{0,60}ssword[^\\n]{0,20}\\s{1,40}"
	    "send (?:-- )?" }, .locate = locate_next_word },
	{ "command-password", { "user ", "[\\w.@-]{1,40} (?:on [^\\n>]{0,60}>)?",
	    0, "(?m:^)" }, .locate = locate_next_word },
	{ "command-password", { "admin:|root:|admin / |{PLAIN}", "", PATTERN_MIDWORD },
	    .locate = locate_next_word },
	{ "connection-password", { "BUNDLE_", "\\w{1,80}: \"?[\\w.@%-]{1,64}:" },
	    .locate = locate_next_word },
	{ "command-password", { "htpasswd |chpasswd|smbpasswd|wpa_passphrase |"
	    "word-stdin|passwd --stdin|sudo -S|rabbitmqctl |net use|-SecureString|mc alias |vault kv put|secret create|secrets set", "",
	    PATTERN_MIDWORD }, .locate = locate_on_line },
};
/* clang-format on */

const size_t secret_rule_count = nitems(secret_rules);
