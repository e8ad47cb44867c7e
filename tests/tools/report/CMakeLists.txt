railyard_test(table SOURCES table_test.cpp LINK railyard_table SANITIZE ONE_THREAD)
