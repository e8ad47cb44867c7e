#pragma once

#include <gmock/gmock.h>

#include "support/job.hpp"
#include "support/namespaces.hpp"

namespace railyard::test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

inline constexpr std::chrono::seconds kJobLimit(90);

inline Command diagnosed(const std::string& scenario) { return {build_path("tests/diagnosis_pe"), scenario}; }

}  // namespace railyard::test
