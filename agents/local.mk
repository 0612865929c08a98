# Beside the helpers, so that they are found and protected as those are.
agentsexecdir = $(pkglibexecdir)/agents
dist_agentsexec_DATA = agents/claude agents/codex agents/gemini \
	agents/opencode agents/shell
