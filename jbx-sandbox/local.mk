# All but main() is a library, so that the unit tests can link it.

pkglibexec_PROGRAMS += jbx-sandbox/jbx-sandbox
jbx_sandbox_jbx_sandbox_SOURCES = jbx-sandbox/main.c
jbx_sandbox_jbx_sandbox_LDADD = jbx-sandbox/libsandbox.a common/libcommon.a \
	$(CAP_LIBS) $(NETTLE_LIBS) $(PCRE2_LIBS) $(SECCOMP_LIBS) \
	$(SODIUM_LIBS) $(UTF8PROC_LIBS)

noinst_LIBRARIES += jbx-sandbox/libsandbox.a

jbx_sandbox_libsandbox_a_SOURCES =
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/differ/edit.c jbx-sandbox/differ/edit.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/ascii.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/danger.c jbx-sandbox/guard/danger.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/danger_rules.c jbx-sandbox/guard/danger_rules.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/filekind.c jbx-sandbox/guard/filekind.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/matcher.c jbx-sandbox/guard/matcher.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/plausible.c jbx-sandbox/guard/plausible.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/prefilter.c jbx-sandbox/guard/prefilter.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/secret_rules.c jbx-sandbox/guard/secret_rules.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/secrets.c jbx-sandbox/guard/secrets.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/guard/wide.c jbx-sandbox/guard/wide.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/inspect.c jbx-sandbox/inspect.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/aliases.c jbx-sandbox/reader/aliases.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/scan_cache.c jbx-sandbox/reader/scan_cache.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/parallel_walk.c jbx-sandbox/reader/parallel_walk.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/dir.c jbx-sandbox/reader/dir.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/filter.c jbx-sandbox/reader/filter.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/grep.c jbx-sandbox/reader/grep.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/job.c jbx-sandbox/reader/job.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/lines.c jbx-sandbox/reader/lines.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/list.c
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/literals.c jbx-sandbox/reader/literals.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/needle.c jbx-sandbox/reader/needle.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/prescan.c jbx-sandbox/reader/prescan.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/read.c
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/reader.c jbx-sandbox/reader/reader.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/regex.c jbx-sandbox/reader/regex.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/resolve.c jbx-sandbox/reader/resolve.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/search.c
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/source.c jbx-sandbox/reader/source.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/survey.c
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/threadpool.c jbx-sandbox/reader/threadpool.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/tools.c jbx-sandbox/reader/tools.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/view.c jbx-sandbox/reader/view.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/reader/walk.c jbx-sandbox/reader/walk.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/apply.c jbx-sandbox/writer/apply.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/inherit.c jbx-sandbox/writer/inherit.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/writer.c jbx-sandbox/writer/writer.h
