#pragma once

// What the variables of other libraries say about our settings, for the programs that are written against them.

#include <railyard/detail/face_support.hpp>

#include "base/settings.hpp"

namespace railyard {

using Fallbacks = std::vector<detail::FaceOptions::Fallback>;

/// Throws a usage error for a value that has no counterpart.
Fallbacks rocshmem_fallbacks(const Environment& environment);
Fallbacks openshmem_fallbacks(const Environment& environment);

}  // namespace railyard
