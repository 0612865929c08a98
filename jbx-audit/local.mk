# All but main() is a library, so that the unit tests can link it.

noinst_LIBRARIES += jbx-audit/libaudit.a

jbx_audit_libaudit_a_SOURCES =
jbx_audit_libaudit_a_SOURCES += jbx-audit/commands.h
jbx_audit_libaudit_a_SOURCES += jbx-audit/describe.c jbx-audit/describe.h
jbx_audit_libaudit_a_SOURCES += jbx-audit/diff.c
jbx_audit_libaudit_a_SOURCES += jbx-audit/export.c
jbx_audit_libaudit_a_SOURCES += jbx-audit/export_format.c jbx-audit/export_format.h
jbx_audit_libaudit_a_SOURCES += jbx-audit/key.c
jbx_audit_libaudit_a_SOURCES += jbx-audit/list.c
jbx_audit_libaudit_a_SOURCES += jbx-audit/member.c jbx-audit/member.h
jbx_audit_libaudit_a_SOURCES += jbx-audit/prune.c
jbx_audit_libaudit_a_SOURCES += jbx-audit/sessions.c jbx-audit/sessions.h
jbx_audit_libaudit_a_SOURCES += jbx-audit/show.c
jbx_audit_libaudit_a_SOURCES += jbx-audit/input.c jbx-audit/input.h
jbx_audit_libaudit_a_SOURCES += jbx-audit/verify.c

bin_PROGRAMS += jbx-audit/jbx-audit

jbx_audit_jbx_audit_SOURCES = jbx-audit/main.c
jbx_audit_jbx_audit_LDADD = jbx-audit/libaudit.a common/libcommon.a \
	$(CAP_LIBS) $(NETTLE_LIBS) $(JANSSON_LIBS) $(SECCOMP_LIBS) \
	$(SODIUM_LIBS) $(UTF8PROC_LIBS)
