common_libcommon_a_SOURCES += common/config/blocks.c common/config/blocks.h
common_libcommon_a_SOURCES += common/config/flags.c common/config/flags.h
common_libcommon_a_SOURCES += common/config/lines.c common/config/lines.h
common_libcommon_a_SOURCES += common/config/places.c common/config/places.h
common_libcommon_a_SOURCES += common/config/save.c
common_libcommon_a_SOURCES += common/config/stored.c common/config/stored.h
