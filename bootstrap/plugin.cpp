#include "bootstrap/plugin.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/error.hpp"
#include "bootstrap/backends.hpp"

namespace railyard::bootstrap {

std::unique_ptr<SharedLibrary> load_plugin(std::string_view name, std::string_view remedy) try {
  const std::string file = fmt::format("librailyard-{}-{}.so", name, RAILYARD_PLUGIN_VERSION);
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_plugin), &self);
  // Plugins are installed beside the runtime library. The tool, which is elsewhere, finds them by its RUNPATH.
  const auto beside = std::filesystem::path(self.dli_fname).replace_filename(file);
  return std::make_unique<SharedLibrary>(exists(beside) ? beside.string() : file);
} catch (const Error& error) {
  throw Unavailable(ErrorKind::system, fmt::format("{}; {}", error.what(), remedy));
}

}  // namespace railyard::bootstrap
