common_libcommon_a_SOURCES += common/audit/attestation.c common/audit/attestation.h
common_libcommon_a_SOURCES += common/audit/counts.c common/audit/counts.h
common_libcommon_a_SOURCES += common/audit/keys.c common/audit/keys.h
common_libcommon_a_SOURCES += common/audit/logfile.c common/audit/logfile.h
common_libcommon_a_SOURCES += common/audit/record.c common/audit/record.h
common_libcommon_a_SOURCES += common/audit/relay_attestation.c common/audit/relay_attestation.h
common_libcommon_a_SOURCES += common/audit/syncer.c common/audit/syncer.h
common_libcommon_a_SOURCES += common/audit/verifier.c common/audit/verifier.h
