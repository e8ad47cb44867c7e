railyard_test(table SOURCES table_test.cpp LINK railyard_table LABELS sanitize ONE_THREAD)
