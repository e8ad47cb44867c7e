railyard_test(settings SOURCES settings_test.cpp LINK railyard_base SANITIZE ONE_THREAD)
