/*
 * A made-up secret for every rule, built at run time so that none is committed.
 * In a template, <a36> stands for 36 random characters of alphabet "a".
 */
#ifndef REGRESS_GUARD_SAMPLES_H
#define REGRESS_GUARD_SAMPLES_H

#include <stdlib.h>

#include "common/base/buf.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define PEM(kind, headers) \
	"-----BEGIN " kind "-----\n" headers \
	"<b64>\n<b64>\n<b22>==\n-----END " kind "-----"

static const char *const alphabets[128] = {
	['a'] = (LOWER UPPER DIGITS),
	['A'] = (UPPER DIGITS),
	['b'] = (LOWER UPPER DIGITS "+/"),
	['B'] = (UPPER "234567"),
	['d'] = DIGITS,
	['h'] = (DIGITS "abcdef"),
	['l'] = (LOWER DIGITS),
	['L'] = (LOWER UPPER),
	['u'] = (LOWER UPPER DIGITS "_-"),
};

static const struct sample {
	const char *rule;
	const char *template;
	bool config_only;
} samples[] = {
	{ "private-key", PEM("PRIVATE KEY", "") },
	{ "private-key", PEM("OPENSSH PRIVATE KEY", "") },
	{ "private-key", PEM("PGP PRIVATE KEY BLOCK", "Version: 2\n\n") },
	{ "private-key",
	    PEM("RSA PRIVATE KEY",
		"Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,<h32>\n\n") },
	{ "private-key-base64",
	    "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQp<b200>" },
	{ "putty-private-key",
	    "Private-Lines: 1\nAAAAI<b43>\nPrivate-MAC: <h64>" },
	{ "xml-private-key", "</InverseQ><D><b171>=</D>" },
	{ "openvpn-private-key",
	    "-----BEGIN OpenVPN Static key V1-----\n<h32>" },
	{ "age-secret-key", "AGE-SECRET-KEY-1<A58>" },
	{ "json-web-key",
	    "{\"d\": \"<u43>\", \"kty\": \"EC\", \"x\": \"<u43>\"}" },
	{ "aws-access-key-id", "AKIA<B16>" },
	{ "aws-secret-access-key", "aws_secret_access_key = <b40>" },
	{ "aws-bedrock-key", "ABSKQmVkcm9ja0FQSUtleS<b109>=" },
	{ "aws-bedrock-key", "bedrock-api-key-<b120>" },
	{ "alibaba-access-key", "LTAI5t<a18>" },
	{ "azure-storage-key", "AccountName=shop;AccountKey=<b86>==" },
	{ "azure-client-secret", "<a3>8Q~<u34>" },
	{ "digitalocean-token", "dop_v1_<h64>" },
	{ "fly-token", "FlyV1 fm2_<b240>" },
	{ "google-api-key", "AIzaSy<u33>" },
	{ "google-oauth-secret", "GOCSPX-<u28>" },
	{ "google-oauth-token", "ya29.a0<u200>" },
	{ "heroku-token", "HRKU-AA<u58>" },
	{ "netlify-token", "nfp_<a36>" },
	{ "planetscale-token", "pscale_pw_<u43>" },
	{ "supabase-token", "sbp_<h40>" },
	{ "supabase-token", "sb_secret_<u22>_<u8>" },
	{ "tailscale-key", "tskey-auth-<a12>CNTRL-<a32>" },
	{ "1password-token", "ops_eyJ<a400>" },
	{ "databricks-token", "dapi<h32>" },
	{ "doppler-token", "dp.st.dev.<a42>" },
	{ "grafana-token", "glsa_<a32>_<h8>" },
	{ "grafana-token", "glc_eyJ<b120>=" },
	{ "new-relic-key", "NRAK-<A27>" },
	{ "openshift-token", "sha256~<u43>" },
	{ "pulumi-token", "pul-<h40>" },
	{ "sentry-token", "sntryu_<h64>" },
	{ "sentry-token", "sntrys_eyJ<b130>=_<b43>" },
	{ "terraform-token", "<a14>.atlasv1.<a67>" },
	{ "vault-token", "hvs.CAESI<u86>" },
	{ "atlassian-token", "ATATT3xFfGF0<u171>=<A8>" },
	{ "circleci-token", "CCIPAT_<a22>_<h40>" },
	{ "figma-token", "figd_<u40>" },
	{ "github-token", "ghp_<a36>" },
	{ "github-token", "github_pat_<a22>_<a59>" },
	{ "gitlab-token", "glpat-<u20>" },
	{ "gitlab-token", "glft-<u20>" },
	{ "gitlab-token", "glimt-<u25>" },
	{ "sourcegraph-token", "sgp_<h16>_<h40>" },
	{ "linear-key", "lin_api_<a40>" },
	{ "notion-token", "ntn_<d11><a35>" },
	{ "postman-key", "PMAK-<h24>-<h34>" },
	{ "sonarqube-token", "squ_<h40>" },
	{ "braintree-token", "access_token$production$<l16>$<h32>" },
	{ "shopify-token", "shpat_<h32>" },
	{ "square-token", "sq0csp-<u43>" },
	{ "stripe-key", "sk_live_<a24>" },
	{ "stripe-key", "rk_live_51<a97>" },
	{ "stripe-key", "sk_prod_<a24>" },
	{ "stripe-webhook-secret", "whsec_<a32>" },
	{ "brevo-key", "xkeysib-<h64>-<a16>" },
	{ "discord-webhook", "https://discord.com/api/webhooks/<d19>/<u68>" },
	{ "mailchimp-key", "<h32>-us14" },
	{ "sendgrid-key", "SG.<u22>.<u43>" },
	{ "slack-token", "xoxb-<d12>-<d13>-<a24>" },
	{ "slack-token", "xoxp-<d12>-<d12>-<d13>-<h32>" },
	{ "slack-token", "xapp-1-A<A10>-<d13>-<h64>" },
	{ "slack-webhook",
	    "https://hooks.slack.com/services/T<A10>/B<A10>/<a24>" },
	{ "teams-webhook", "/IncomingWebhook/<h32>/<h8>-<h4>-<h4>-<h4>-<h12>" },
	{ "telegram-bot-token", "<d10>:AA<u33>" },
	{ "clojars-token", "CLOJARS_<h60>" },
	{ "docker-token", "dckr_pat_<u27>" },
	{ "jfrog-token", "AKCp<a69>" },
	{ "npm-token", "npm_<a36>" },
	{ "nuget-key", "oy2<l43>" },
	{ "pypi-token", "pypi-AgEIcHlwaS5vcmc<u150>" },
	{ "rubygems-key", "rubygems_<h48>" },
	{ "anthropic-key", "sk-ant-api03-<u93>AA" },
	{ "groq-key", "gsk_<a52>" },
	{ "hugging-face-token", "hf_<L34>" },
	{ "hugging-face-token", "api_org_<L34>" },
	{ "langsmith-key", "lsv2_pt_<h32>_<h10>" },
	{ "openai-key", "sk-proj-<u74>T3BlbkFJ<u74>" },
	{ "openai-key", "sk-<a20>T3BlbkFJ<a20>" },
	{ "openrouter-key", "sk-or-v1-<h64>" },
	{ "perplexity-key", "pplx-<a48>" },
	{ "pinecone-key", "pcsk_<a6>_<a63>" },
	{ "replicate-token", "r8_<a37>" },
	{ "xai-key", "xai-<a80>" },
	{ "jwt", "eyJhbGciOiJIUzI1NiJ9.eyJ<u90>.<u43>" },
	{ "jwt", "eyJhbGciOiJSUzI1NiJ9.eyJ<u5000>.<u342>" },
	{ "url-password", "postgres://shop:<a16>@db.acme.test:5432/shop" },
	{ "url-password", "redis://:<h32>@localhost" },
	{ "connection-password", "Server=db;User Id=shop;Password=<a14>;" },
	{ "connection-password", "shop:<a16>@tcp(db.acme.test:3306)/shop" },
	{ "connection-password",
	    "host=db.acme.test user=shop password=<a16> port=5432" },
	{ "url-token", "https://<h40>@git.acme.test/a.git" },
	{ "url-signature", "https://a.acme.test/b?sp=r&sig=<a43>%3D" },
	{ "password-hash", "root:$6$<a16>$<a86>:19700:0" },
	{ "secret-assignment", "API_KEY_PROD=<a32>", true },
	{ "secret-assignment", "<?php define('DB_PASSWORD', '<a24>');", true },
	{ "secret-assignment", "db_password: <a24>", true },
	{ "secret-assignment", "\"apiKey\": \"<h32>\"", true },
	{ "secret-assignment", "SECRET_KEY_BASE=<h128>", true },
};

static inline uint32_t
sample_random(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + 1;
	return (uint32_t)(*seed >> 33);
}

static inline void
sample_expand(struct buf *out, const char *template, uint64_t *seed)
{
	for (const char *p = template; *p != '\0'; p++) {
		struct span alphabet;
		char *end;

		if (*p != '<' || p[1] == '\0' || p[2] < '1' || p[2] > '9') {
			buf_add(out, p, 1);
			continue;
		}
		alphabet = span_of(alphabets[p[1] & 127]);
		for (long n = strtol(p + 2, &end, 10); n > 0; n--)
			buf_put_u8(out,
			    alphabet.data[sample_random(seed) % alphabet.len]);
		p = end;
	}
}

#endif
