railyard_test(settings SOURCES floats_test.cpp settings_test.cpp LINK railyard_base SANITIZE ONE_THREAD)
