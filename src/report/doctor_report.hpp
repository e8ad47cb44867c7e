#pragma once

#include "doctor/rounds.hpp"

namespace railyard {

std::string doctor_text(const doctor::Report& report);
std::string doctor_json(const doctor::Report& report);

}  // namespace railyard
