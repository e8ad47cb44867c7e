#pragma once

#include "plan/job.hpp"

namespace railyard {

/// A problem with a port that costs a PE bandwidth.
struct PortWarning {
  std::string_view code;
  const NetPort* port;
  std::string text;
  std::string_view remedy;  ///< May be empty.
};

std::vector<PortWarning> port_warnings(const JobPe& pe, const Settings& settings);

/// The GPU shares its main rail, and another GPU gets clearly more.
bool gets_less_by_sharing(const JobPe& pe);

/// Whether the port is broken, as opposed to left out by a setting or by the planner.
inline bool is_fault(Unusable reason) { return reason >= Unusable::cannot_open && reason <= Unusable::no_gid; }

}  // namespace railyard
