jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/draft/examine.c jbx-sandbox/draft/examine.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/draft/ignored.c jbx-sandbox/draft/ignored.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/draft/layers.c jbx-sandbox/draft/layers.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/draft/links.c jbx-sandbox/draft/links.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/draft/serve.c jbx-sandbox/draft/serve.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/draft/sketch.c jbx-sandbox/draft/sketch.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/draft/stamps.c jbx-sandbox/draft/stamps.h
jbx_sandbox_libsandbox_a_SOURCES += jbx-sandbox/draft/survey.c jbx-sandbox/draft/survey.h
