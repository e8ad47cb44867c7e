#pragma once

#include "tools/doctor/rounds.hpp"

namespace railyard {

std::string doctor_text(const doctor::Report& report);
std::string doctor_json(const doctor::Report& report);

}  // namespace railyard
