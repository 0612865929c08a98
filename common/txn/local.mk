common_libcommon_a_SOURCES += common/txn/log_changes.c common/txn/log_changes.h
common_libcommon_a_SOURCES += common/txn/net_changes.c common/txn/net_changes.h
common_libcommon_a_SOURCES += common/txn/patch.c common/txn/patch.h
common_libcommon_a_SOURCES += common/txn/store.c common/txn/store.h
common_libcommon_a_SOURCES += common/txn/txn.c common/txn/txn.h
