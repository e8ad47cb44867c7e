railyard_test(settings SOURCES settings_test.cpp LINK railyard_base LABELS sanitize ONE_THREAD)
