#pragma once

// What the variables of other libraries say about our settings, for the programs that are written against them.

#include <railyard/detail/face_options.hpp>

#include "base/settings.hpp"

namespace railyard {

using Fallbacks = std::vector<detail::FaceOptions::Fallback>;

/// A value that has no counterpart is a usage error, or for a listing stands as it was given.
enum class BadValue { refuse, keep };

Fallbacks rocshmem_fallbacks(const Environment& environment, BadValue bad_value = BadValue::refuse);
Fallbacks openshmem_fallbacks(const Environment& environment);

/// Fills in the settings that the environment leaves empty. An error names the other library's variable.
Environment with_fallbacks(Environment environment, const Fallbacks& fallbacks);

}  // namespace railyard
