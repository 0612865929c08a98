jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/differ/edit.c jbx-sandbox/differ/edit.h
