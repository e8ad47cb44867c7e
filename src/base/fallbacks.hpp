#pragma once

// Translates the environment variables of rocSHMEM and OpenSHMEM into Railyard's settings, for programs that use those
// APIs.

#include <railyard/detail/api/options.hpp>

#include "base/settings.hpp"

namespace railyard {

using Fallbacks = std::vector<detail::ApiOptions::Fallback>;

/// What to do with a value that cannot be translated: throw a usage error, or keep it as given, for a listing.
enum class BadValue { refuse, keep };

Fallbacks rocshmem_fallbacks(const Environment& environment, BadValue bad_value = BadValue::refuse);
Fallbacks openshmem_fallbacks(const Environment& environment);

/// Fills in the settings that the environment leaves empty. An error names the other library's variable.
Environment with_fallbacks(Environment environment, const Fallbacks& fallbacks);

}  // namespace railyard
