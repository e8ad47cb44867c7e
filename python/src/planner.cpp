// railyard._planner, which needs no target.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <railyard/planner.hpp>

#include "errors.hpp"

NB_MODULE(_planner, module) {
  namespace nb = nanobind;
  using namespace nb::literals;
  using namespace railyard::planner;
  using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
  railyard::python::translate_errors();

  nb::class_<Rail>(module, "Rail")
      .def_ro("nic", &Rail::nic)
      .def_ro("port", &Rail::port)
      .def_ro("path", &Rail::path)
      .def_ro("gdr", &Rail::gdr);
  nb::class_<Connection>(module, "Connection")
      .def_ro("nic", &Connection::nic)
      .def_ro("port", &Connection::port)
      .def_ro("gid_index", &Connection::gid_index)
      .def_ro("peer_nic", &Connection::peer_nic)
      .def_ro("peer_port", &Connection::peer_port)
      .def_ro("peer_gid_index", &Connection::peer_gid_index);
  nb::class_<Route>(module, "Route")
      .def_ro("via", &Route::via)
      .def_ro("path", &Route::path)
      .def_ro("rails", &Route::rails)
      .def_ro("why", &Route::why);
  nb::class_<Plan>(module, "Plan")
      .def(
          "__init__",
          [](Plan* plan, const nb::args& inputs, std::optional<int> nodes, std::optional<int> pes,
             const decltype(Request::settings)& settings) {
            Request request{{}, nodes, pes, settings};
            for (const nb::handle input : inputs) {
              const nb::bytes path(nb::module_::import_("os").attr("fsencode")(input));
              request.inputs.emplace_back(path.c_str(), path.size());
            }
            const nb::gil_scoped_release released;
            new (plan) Plan(request);
          },
          "inputs"_a, "nodes"_a = nb::none(), "pes"_a = nb::none(), "settings"_a = nb::none())
      .def("pe_count", &Plan::pe_count)
      .def("rails", &Plan::rails, "pe"_a, WithoutGil())
      .def("route", &Plan::route, "source"_a, "to"_a, WithoutGil())
      .def("json", &Plan::json, "pe"_a = nb::none(), WithoutGil())
      .def("explain", &Plan::explain, "source"_a, "to"_a, WithoutGil())
      .def("settings_for", &Plan::settings_for, "library"_a, "pe"_a = nb::none(), WithoutGil())
      .def("topology", &Plan::topology, "machine"_a = 0, "format"_a = "text", WithoutGil());
}
