railyard_module(machine_report
  SOURCES
    canvas.cpp
    diff.cpp
    labels.cpp
    layout.cpp
    machine_report.cpp
    picture.cpp
    tree_text.cpp
  LINK railyard_plan railyard_table)
