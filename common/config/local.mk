common_libcommon_a_SOURCES += common/config/flags.c common/config/flags.h
common_libcommon_a_SOURCES += common/config/lines.c common/config/lines.h
