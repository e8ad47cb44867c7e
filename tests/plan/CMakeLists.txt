railyard_test(plan
  SOURCES advice_test.cpp builder.cpp candidate_paths_test.cpp coherent_test.cpp doorbell_test.cpp paths_test.cpp
    properties_test.cpp rails_test.cpp relays_test.cpp routes_test.cpp warnings_test.cpp
  LINK railyard_plan_report rapidcheck
  SANITIZE ONE_THREAD)
