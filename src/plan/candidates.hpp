#pragma once

#include "plan/job.hpp"

namespace railyard {

/// The ways by RDMA from one PE to another, the best first: each end's own rails, then a pair in one subnet. Ties
/// go to the first PE, so callers that need both ends to agree pass the lower PE first.
std::vector<Candidate> rdma_candidates(const Seat& a, const Seat& b, const Settings& settings);

/// Why there are none.
std::string why_no_rdma(const Seat& a, const Seat& b, const Settings& settings);

}  // namespace railyard
