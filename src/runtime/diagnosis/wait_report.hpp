#pragma once

#include <optional>
#include <span>

#include "runtime/diagnosis/waiters.hpp"

namespace railyard {

/// The indented lines of a deadlock report. `answers` has one for each PE, empty if that gave none.
std::string describe_waits(std::span<const std::optional<PeWaits>> answers);

}  // namespace railyard
