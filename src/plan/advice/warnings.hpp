#pragma once

#include "plan/job.hpp"

namespace railyard {

/// What keeps a PE from the bandwidth that its machine was built for.
struct PortWarning {
  std::string_view code;
  const NetPort* port;
  std::string text;
  std::string_view remedy;  ///< May be empty.
};

std::vector<PortWarning> port_warnings(const JobPe& pe, const Settings& settings);

/// The GPU shares its main rail, and another GPU gets clearly more.
bool gets_less_by_sharing(const JobPe& pe);

/// A fault of the port itself, and no choice of the user's or the planner's.
inline bool is_fault(Unusable reason) { return reason >= Unusable::cannot_open && reason <= Unusable::no_gid; }

}  // namespace railyard
