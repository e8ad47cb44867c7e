#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plan/advice/advice.hpp"
#include "plan/routes/protocol_choice.hpp"
#include "plan/routes/rejections.hpp"
#include "plan/routes/routes.hpp"
#include "tools/report/plan/collectives.hpp"
#include "tools/report/plan/labels.hpp"
#include "tools/report/plan/plan_report.hpp"

namespace railyard {
namespace {

class Page {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text += printable(fmt::format(format, std::forward<Args>(args)...)) + '\n';
  }

  void heading(std::string_view title) { text += fmt::format("\n{}\n", title); }

  std::string text;
};

std::string list(const std::vector<BusId>& gpus) {
  std::vector<std::string> names;
  names.reserve(gpus.size());
  for (const BusId& gpu : gpus) names.push_back(to_string(gpu));
  return fmt::to_string(fmt::join(names, ", "));
}

void describe_end(Page& page, const Plan& plan, int number) {
  const PePlan pe = plan.pe(number);
  page.line("PE {} on {}: {}{}{}", number, plan.job().pe(number).host->name,
            pe.gpu ? "GPU " + to_string(*pe.gpu) : "no GPU", pe.numa ? fmt::format(", NUMA node {}", *pe.numa) : "",
            pe.cpus.empty()
                ? ""
                : fmt::format(", cores {}, proxy on {}", format_cpu_list(pe.cpus), format_cpu_list(pe.proxy_cpus)));
  for (const Rail& rail : pe.rails) {
    page.line("  rail {} ({}{}{}): {}", port_label(rail.nic, rail.port), to_string(rail.path), rail.gdr ? ", GDR" : "",
              rail.flush_writes ? ", flush" : "", rail.why);
  }
}

void describe_fallbacks(Page& page, const std::vector<CandidatePath>& paths) {
  std::vector<std::string> lines;
  for (std::size_t i = 1; i < paths.size(); ++i) {
    const CandidatePath& path = paths[i];
    if (path.stripe != CandidatePath::kSpare && path.stripe != paths[i - 1].stripe) continue;
    const std::string ends = describe(
        RailPair{path.own.nic, path.own.port, path.own.gid_index, path.peer.nic, path.peer.port, path.peer.gid_index});
    std::string line =
        path.is_tcp() ? "TCP" : (path.stripe == CandidatePath::kSpare ? "another NIC: " : "another GID: ") + ends;
    if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
  }
  if (!lines.empty()) page.heading("Fallbacks, in order");
  for (const std::string& line : lines) page.line("  {}", line);
}

void describe_route(Page& page, const Plan& plan, const Route& route) {
  page.heading("Route, which the runtime obeys");
  if (route.via == Via::self) return page.line("  self: {}", route.why);
  if (route.via == Via::p2p) {
    page.line("  p2p ({}): {}", describe(p2p_path(plan.job().pe(route.from), plan.job().pe(route.to))), route.why);
    return page.line("  atomics {}", plan.has_p2p_atomics(route.from, route.to)
                                         ? "take the same path"
                                         : "cannot take it: PCIe does not carry them");
  }
  page.line("  {}: {}", to_string(route.via), route.why);
  for (const RailPair& pair : route.rails) page.line("  {}", describe(pair));
  if (const std::optional<Relay> relay = plan.relay(route)) {
    page.line("  transfers from {} KiB pass through PE {} ({}): {}", kRelayedFrom >> 10, relay->pe,
              to_string(relay->path), relay->why);
  }
  const DoorbellChoice doorbell = plan.doorbell(route.from);
  if (route.via == Via::verbs) page.line("  doorbell {}: {}", to_string(doorbell.ringer), doorbell.explanation());
  describe_fallbacks(page, plan.candidate_paths(route.from, route.to));
}

void describe_rejections(Page& page, const std::vector<Rejection>& rejected) {
  if (!rejected.empty()) page.heading("Rejected");
  for (const Rejection& rejection : rejected) {
    page.line("  {}: {}", rejection.what, rejection.why);
    if (!rejection.remedy.empty()) page.line("    to change it: {}", rejection.remedy);
  }
}

void describe_advice(Page& page, const Plan& plan, int from, int to) {
  const std::optional<RouteAdvice> route = advise(plan, from, to);
  if (!route) return;
  const Advice advice = *advise(plan, from);
  const std::vector<Rail> rails = plan.pe(from).rails;
  page.heading("Advice for NCCL and RCCL, which the runtime does not use");
  page.line("  channels: {} for this pair, {} for each peer, {} in all", route->channels, advice.channels.per_peer,
            advice.channels.total);
  if (route->relay) page.line("  relay through GPU {}", to_string(*route->relay));
  if (route->diverted) page.line("  copy through the destination's CPU ({})", describe(*route->diverted));
  if (route->prefer_reads) page.line("  prefer reads to writes");
  for (const PortAdvice& port : advice.ports) {
    const auto is_this = [&](const Rail& rail) { return rail.nic == port.nic && rail.port == port.port; };
    if (!port.relay && std::ranges::none_of(rails, is_this)) continue;
    const std::string how = port.through_cpu ? "through host memory"
                            : port.relay     ? "through GPU " + to_string(*port.relay)
                                             : "directly";
    page.line("  reach {} {} ({}), {} GDR reads", port_label(port.nic, port.port), how, describe(port.path),
              port.gdr_read ? "with" : "without");
  }
  page.line("  P2P domain: {}{}", list(advice.domain),
            advice.all_linked && advice.domain.size() > 1 ? ", all joined by XGMI or NVLink" : "");
  if (!advice.trimmed_ports.empty()) page.line("  drop the ports {}", fmt::join(advice.trimmed_ports, ", "));
  if (!advice.keep_nics) page.line("  drop all NICs: the job lies in one domain");
}

}  // namespace

std::string explain_route(const Plan& plan, int from, int to) {
  const std::vector<Rejection> rejected = rejections(plan, from, to);
  Page page;
  describe_end(page, plan, from);
  if (to != from) describe_end(page, plan, to);
  try {
    describe_route(page, plan, plan.route(from, to));
  } catch (const Error& error) {
    page.heading("No route");
    page.line("  {}", error.what());
  }
  describe_rejections(page, rejected);
  page.heading("Collectives of all PEs, in kernels and on streams, by the size of a PE's part");
  for (const std::string& line : describe_collectives(plan, from)) page.line("  {}", line);
  describe_advice(page, plan, from, to);
  return page.text;
}

}  // namespace railyard
