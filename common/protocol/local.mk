common_libcommon_a_SOURCES += common/protocol/box_walk.c common/protocol/box_walk.h
common_libcommon_a_SOURCES += common/protocol/change.c common/protocol/change.h
common_libcommon_a_SOURCES += common/protocol/codec.c common/protocol/codec.h
common_libcommon_a_SOURCES += common/protocol/findings.c common/protocol/findings.h
common_libcommon_a_SOURCES += common/protocol/messages.c common/protocol/messages.h
common_libcommon_a_SOURCES += common/protocol/tools.c common/protocol/tools.h
common_libcommon_a_SOURCES += common/protocol/write_order.c common/protocol/write_order.h
common_libcommon_a_SOURCES += common/protocol/comparison.h
