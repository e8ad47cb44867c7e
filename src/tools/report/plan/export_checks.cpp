#include "tools/report/plan/export_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "base/text.hpp"
#include "plan/routes/candidates.hpp"
#include "plan/routes/gids.hpp"
#include "plan/routes/routes.hpp"
#include "tools/report/plan/labels.hpp"

namespace railyard {
namespace {

constexpr std::int64_t kMostRoutesToCheck = 1 << 17;

bool is_port(const NetPort& port, const std::string& nic, int number) {
  return port.nic->name == nic && port.port->number == number;
}

std::optional<int> gid_index_of(const NetPort& port, const std::vector<Candidate>& candidates,
                                const Settings& settings) {
  if (port.port->link == LinkLayer::infiniband) return std::nullopt;
  for (const Candidate& candidate : candidates) {
    for (const RailPair& pair : candidate.rails) {
      if (is_port(port, pair.nic, pair.port)) return pair.gid_index;
    }
  }
  const Gid* own = preferred_gid(*port.port, settings);
  return own == nullptr ? std::nullopt : std::optional(own->index);
}

// Only live discovery gives GIDs, and it gives the devices' real names.
bool is_named_by_a_file(const Nic& nic) {
  return std::ranges::all_of(nic.ports, [](const Port& port) { return port.gids.empty(); });
}

}  // namespace

// A port's GID is the one that it uses towards the corresponding PE on the next machine, or else its preferred one.
SharedGid shared_gid(const Plan& plan, std::span<const int> pes, std::size_t rails_each) {
  const Job& job = plan.job();
  SharedGid shared;
  std::string first;
  for (const int pe : pes) {
    const JobPe& job_pe = job.pe(pe);
    if (job_pe.rails.empty()) continue;
    const int peer = (pe + static_cast<int>(job_pe.host->pes.size())) % plan.pe_count();
    const Route route = plan.network_route(pe, job.pe(peer).rails.empty() ? pe : peer);
    for (const std::size_t place : std::span(job_pe.rails).first(std::min(rails_each, job_pe.rails.size()))) {
      const NetPort& port = job_pe.host->port(place);
      const std::optional<int> index = gid_index_of(port, route.candidates, job.settings);
      if (!index || index == shared.index) continue;
      if (shared.index) {
        return {.conflict =
                    fmt::format("{} needs row {} and {} row {}", first, *shared.index, port_name(port), *index)};
      }
      shared.index = index;
      first = port_name(port);
    }
  }
  return shared;
}

std::vector<std::string> device_names(const Nic& nic) {
  constexpr std::string_view kDataDirect = "_dma";
  if (!is_named_by_a_file(nic)) return {nic.name};
  std::vector<std::string> names;
  for (std::string_view name : split(nic.name, "+")) {
    if (name.size() > kDataDirect.size() && name.ends_with(kDataDirect)) name.remove_suffix(kDataDirect.size());
    names.emplace_back(name);
  }
  if (names.empty()) names.push_back(nic.name);
  return names;
}

bool has_invented_name(const Nic& nic) {
  const bool numbered = nic.name.starts_with("nic") && nic.name.size() > 3 &&
                        nic.name.find_first_not_of("0123456789", 3) == std::string::npos;
  return numbered && is_named_by_a_file(nic);
}

std::optional<std::string> find_route_off_main_rails(const Plan& plan, std::optional<int> pe) {
  const Job& job = plan.job();
  const int count = plan.pe_count();
  const int step = pe ? count : static_cast<int>(1 + std::int64_t{count} * count / kMostRoutesToCheck);
  for (int from = pe.value_or(0); from < count; from += step) {
    for (int to = 0; to < count; ++to) {
      const JobPe& low = job.pe(std::min(from, to));
      const JobPe& high = job.pe(std::max(from, to));
      if (from == to || judge_mapping(low, high, job.settings).allowed) continue;
      const std::vector<Candidate> candidates = rdma_candidates(low, high, job.settings);
      if (candidates.empty()) continue;
      const RailPair& pair = candidates.front().rails.front();
      if (!is_port(low.host->port(low.rails.front()), pair.nic, pair.port) ||
          !is_port(high.host->port(high.rails.front()), pair.peer_nic, pair.peer_port)) {
        return fmt::format("PEs {} and {} by {}", std::min(from, to), std::max(from, to), describe(pair));
      }
    }
  }
  return std::nullopt;
}

}  // namespace railyard
