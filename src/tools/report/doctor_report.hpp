#pragma once

#include "tools/doctor/job_check.hpp"

namespace railyard {

std::string doctor_text(const doctor::Report& report);
std::string doctor_json(const doctor::Report& report);

}  // namespace railyard
