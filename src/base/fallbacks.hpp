#pragma once

// Translates the environment variables of rocSHMEM, NVSHMEM and OpenSHMEM into Railyard's settings, for programs that
// use those APIs.

#include <railyard/detail/api/options.hpp>

#include "base/settings.hpp"

namespace railyard {

using Fallbacks = std::vector<detail::ApiOptions::Fallback>;

/// What to do with a value that cannot be translated: throw a usage error, or keep it as given, for a listing.
enum class BadValue { refuse, keep };

/// To and from RAILYARD_IFACE's grammar. In that of NCCL_SOCKET_IFNAME, which the SHMEM libraries share, names are
/// prefixes unless the list begins with =, and a list either includes or, after ^, excludes.
std::string from_socket_ifname(std::string_view text);
std::string to_socket_ifname(std::string_view list);

/// To RAILYARD_HEAP_SIZE's grammar from OpenSHMEM's, which allows 0 and ignores all that follows the multiplier.
std::string from_symmetric_size(std::string_view text);

Fallbacks rocshmem_fallbacks(const Environment& environment, BadValue bad_value = BadValue::refuse);
Fallbacks nvshmem_fallbacks(const Environment& environment, BadValue bad_value = BadValue::refuse);
Fallbacks openshmem_fallbacks(const Environment& environment);

/// Fills in the settings that the environment leaves empty. An error names the other library's variable.
Environment with_fallbacks(Environment environment, const Fallbacks& fallbacks);

}  // namespace railyard
