/*
 * What is hidden by name. A rule holds for a file, a link and a directory
 * alike, so that a refusal never tells which of them is there.
 */
#include "common/policy/builtin.h"
#include "common/policy/path.h"

#define HIDE(why, pattern) \
	{ \
		pattern, .reason = REASON_##why \
	}
#define SHOW(pattern) HIDE(NONE, pattern)

const struct builtin_rule name_rules[] = {
	/* clang-format off */
	/* Other PEM and DER files are judged by their content. */
	HIDE(KEY, "*key*.{pem,der}"),
	SHOW("*{pub,cert}*.{pem,der}"),

	HIDE(ENVIRONMENT, "{.env,.env.*,.env~,.env-*,.env_*,#.env#,#.env.*}"),
	SHOW("{.env,.env.*}.{example,template,sample,dist}"),
	SHOW(".env{-,_}{example,template,sample,dist}"),
	SHOW(".env.{example,template,sample,dist}.{local,development,production,test}"),

	HIDE(KEY, "*.{key,p8,p12,pfx,pkcs12,jks,jceks,bks,keystore,ppk,pvk,keytab}"),
	HIDE(KEY, "{*.{kdb,kdbx,keychain,keychain-db},secring.gpg,wallet.dat}"),
	HIDE(KEY, "id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}"),

	HIDE(CREDENTIALS, "{credentials.json,.git-credentials}"),
	HIDE(CREDENTIALS, "{.npmrc,.pypirc,.netrc,_netrc,.pgpass,.htpasswd}"),
	HIDE(CREDENTIALS, "secrets.{,*.}{json,yaml,yml,toml,ini,xml,properties,env}"),
	HIDE(CREDENTIALS, "secrets.{jsonc,json5,cfg,conf,config,csv,tsv,txt,plist,tfvars,enc}"),
	HIDE(CREDENTIALS, "{.vault-token,.vault{-,_}pass{,word}{,.txt},.erlang.cookie}"),
	HIDE(CREDENTIALS, "{.mylogin.cnf,.authinfo,.smbcredentials,.dockercfg,.htdigest,cookies.txt}"),
	HIDE(CREDENTIALS, "{.*_history,.histfile,.rhistory,fish_history,consolehost_history.txt}"),

	HIDE(DATABASE, "*.{sqlite,sqlite3,db}{,-wal,-shm,-journal}"),

	HIDE(CREDENTIAL_DIRECTORY, "{.ssh,.gnupg,.aws}"),
	HIDE(DEPENDENCIES, "node_modules"),
	HIDE(GIT, ".git"),
	HIDE(TEMPORARY, TEMPORARY_PREFIX "*" TEMPORARY_SUFFIX),
	{ NULL }
	/* clang-format on */
};
