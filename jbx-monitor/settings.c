#include "jbx-monitor/settings.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "jbx-monitor/configfile.h"

static const char *const variables[CONFIG_COUNT] = {
	[CONFIG_KEY] = "SOVGUARD_API_KEY",
	[CONFIG_ENCRYPTION_KEY] = "SOVGUARD_ENCRYPTION_KEY",
	[CONFIG_URL] = "SOVGUARD_API_URL",
};

const char *
settings_variable(enum config_name name)
{
	const char *value = getenv(variables[name]);

	return is_given(value) ? variables[name] : NULL;
}

static bool
resolve(char **value, enum config_name name, const struct config *config,
    struct error *error)
{
	const char *variable = settings_variable(name);
	struct error cause;

	if (*value != NULL)
		return config_check(name, *value, error);
	if (variable != NULL) {
		*value = xstrdup(getenv(variable));
		return config_check(name, *value, &cause) ||
		    fail(error, "%s: %s", variable, cause.text);
	}
	if (config->values[name] != NULL)
		*value = xstrdup(config->values[name]);
	return true;
}

bool
settings_resolve(struct settings *settings, struct error *error)
{
	__attribute__((cleanup(config_free))) struct config config = { 0 };

	if (!config_load(&config, error) || !config_parse(&config, error) ||
	    !resolve(&settings->key, CONFIG_KEY, &config, error) ||
	    !resolve(&settings->encryption_key, CONFIG_ENCRYPTION_KEY, &config,
		error) ||
	    !resolve(&settings->url, CONFIG_URL, &config, error))
		return false;
	if (config.exposed && config.values[CONFIG_KEY] != NULL)
		log_warn("other users can reach the key in %s; chmod 600 it",
		    config.path);
	if (settings->url == NULL)
		settings->url = xstrdup(SOVGUARD_DEFAULT_URL);
	return true;
}

void
settings_free(struct settings *settings)
{
	secret_free(settings->key);
	secret_free(settings->encryption_key);
	free(settings->url);
	*settings = (struct settings){ 0 };
}
