#pragma once

#include <memory>
#include <string_view>

#include "base/shared_library.hpp"

namespace railyard::bootstrap {

/// Loads the plugin "mpi" or "pmix". Throws Unavailable with the loader's reason and `remedy`.
std::unique_ptr<SharedLibrary> load_plugin(std::string_view name, std::string_view remedy);

}  // namespace railyard::bootstrap
