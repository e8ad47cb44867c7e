#pragma once

#include <fmt/format.h>
#include <nanobind/nanobind.h>

#include <array>
#include <railyard/error.hpp>

namespace railyard::python {

namespace nb = nanobind;

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(ErrorKind::usage, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Makes a railyard::Error arrive as a railyard.Error.
inline void translate_errors() {
  nb::set_leak_warnings(false);  // a job that still runs at exit keeps its objects
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      constexpr std::array kKinds{"usage", "system", "remote", "timeout"};
      const nb::object type = nb::module_::import_("railyard._errors").attr("Error");
      const nb::object text = nb::bytes(error.what()).attr("decode")("utf-8", "replace");
      PyErr_SetObject(type.ptr(), type(text, kKinds.at(static_cast<std::size_t>(error.kind()))).ptr());
    }
  });
}

}  // namespace railyard::python
