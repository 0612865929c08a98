# All but main() is a library, so that the unit tests can link it.

pkglibexec_PROGRAMS += jbx-broker/jbx-broker
jbx_broker_jbx_broker_SOURCES = jbx-broker/main.c
jbx_broker_jbx_broker_LDADD = jbx-broker/libbroker.a common/libcommon.a \
	$(CAP_LIBS) $(NETTLE_LIBS) $(EVENT_LIBS) $(NET_LIBS) $(SECCOMP_LIBS) \
	$(SODIUM_LIBS) $(UTF8PROC_LIBS) $(WSLAY_LIBS)

noinst_LIBRARIES += jbx-broker/libbroker.a

jbx_broker_libbroker_a_SOURCES =
jbx_broker_libbroker_a_SOURCES += jbx-broker/authority.c jbx-broker/authority.h
jbx_broker_libbroker_a_SOURCES += jbx-broker/connection.c jbx-broker/connection.h
jbx_broker_libbroker_a_SOURCES += jbx-broker/decoy.c jbx-broker/decoy.h
jbx_broker_libbroker_a_SOURCES += jbx-broker/exchange.c jbx-broker/exchange.h
jbx_broker_libbroker_a_SOURCES += jbx-broker/frames.c jbx-broker/frames.h
jbx_broker_libbroker_a_SOURCES += jbx-broker/keyring.c jbx-broker/keyring.h
jbx_broker_libbroker_a_SOURCES += jbx-broker/request.c jbx-broker/request.h
jbx_broker_libbroker_a_SOURCES += jbx-broker/scrub.c jbx-broker/scrub.h
