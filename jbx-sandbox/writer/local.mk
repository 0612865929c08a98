pkglibexec_PROGRAMS += jbx-sandbox/jbx-writer
jbx_sandbox_jbx_writer_SOURCES = jbx-sandbox/writer/main.c
jbx_sandbox_jbx_writer_LDADD = jbx-sandbox/libsandbox.a common/libcommon.a \
	$(CAP_LIBS) $(NETTLE_LIBS) $(SECCOMP_LIBS) $(SODIUM_LIBS) $(UTF8PROC_LIBS)

jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/commit.c jbx-sandbox/writer/stage.c
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/pruner.c jbx-sandbox/writer/pruner.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/task.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/unsynced.c jbx-sandbox/writer/unsynced.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/inherit.c jbx-sandbox/writer/inherit.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/writer/writer.c jbx-sandbox/writer/writer.h
