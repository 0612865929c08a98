common_libcommon_a_SOURCES += common/ipc/chan.c common/ipc/chan.h
common_libcommon_a_SOURCES += common/ipc/descriptors.c common/ipc/descriptors.h
common_libcommon_a_SOURCES += common/ipc/msg.c common/ipc/msg.h
