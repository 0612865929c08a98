pkglibexec_PROGRAMS += jbx-sandbox/jbx-differ
jbx_sandbox_jbx_differ_SOURCES = jbx-sandbox/differ/main.c
jbx_sandbox_jbx_differ_LDADD = jbx-sandbox/libsandbox.a common/libcommon.a \
	$(CAP_LIBS) $(NETTLE_LIBS) $(SECCOMP_LIBS) $(SODIUM_LIBS) $(UTF8PROC_LIBS)

jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/differ/compare.c jbx-sandbox/differ/compare.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/differ/differ.c jbx-sandbox/differ/differ.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/differ/edit.c jbx-sandbox/differ/edit.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/differ/near_miss.c jbx-sandbox/differ/near_miss.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/differ/words.c jbx-sandbox/differ/words.h
