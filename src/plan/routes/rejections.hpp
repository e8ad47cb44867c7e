#pragma once

#include "plan/plan.hpp"

namespace railyard {

/// Something that a route could have used and does not.
struct Rejection {
  std::string what;
  std::string why;
  std::string remedy;  ///< The setting or the repair that would change it; empty if there is none.
};

/// Transports, then each end's other ports, then the other GIDs of the chosen ports. Works where there is no route.
std::vector<Rejection> rejections(const Plan& plan, int from, int to);

}  // namespace railyard
