#pragma once

#include <filesystem>

#include "topology/model/condition.hpp"

namespace railyard {

/// Reads the condition of the live machine and of this process from sys, proc, dev and boot under `root`.
Condition inspect(const Machine& machine, const std::filesystem::path& root = "/");

}  // namespace railyard
