#include <fmt/format.h>

#include <map>
#include <tuple>

#include "base/text.hpp"
#include "plan/job.hpp"
#include "tools/report/plan/labels.hpp"
#include "tools/report/plan/plan_report.hpp"
#include "tools/report/table.hpp"

namespace railyard {
namespace {

constexpr int kWidestMatrix = 16;
constexpr std::size_t kMostKindsOfRoute = 32;
constexpr std::string_view kGap = "  ";

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::string places_and_rails(const Plan& plan, std::optional<int> only) {
  Table places({"PE", "Host", "GPU", "NUMA", "Cores", "Proxy"});
  Table rails({"PE", "Rail", "Address", "Path", "GDR", "Why"});
  for (const int number : pes_shown(plan, only)) {
    const PePlan pe = plan.pe(number);
    const std::string label = std::to_string(number);
    places.add({label, plan.job().pe(number).host->name, pe.gpu ? to_string(*pe.gpu) : "-",
                pe.numa ? std::to_string(*pe.numa) : "-", or_dash(format_cpu_list(pe.cpus)),
                or_dash(format_cpu_list(pe.proxy_cpus))});
    for (const Rail& rail : pe.rails) {
      rails.add({&rail == pe.rails.data() ? label : "", port_label(rail.nic, rail.port),
                 rail.bus ? to_string(*rail.bus) : "-", std::string(to_string(rail.path)),
                 !pe.gpu    ? "-"
                 : rail.gdr ? "yes"
                            : "no",
                 rail.why});
    }
  }
  const JobHost& first = *plan.job().pe(only.value_or(0)).host;
  return places.text(kGap) + "\n" +
         (rails.empty()
              ? printable(fmt::format("No rails on {}: {}.", first.name, describe_unusable_ports(first))) + "\n"
              : rails.text(kGap));
}

std::string transport_of(const Route& route) {
  return route.via == Via::fabric ? route.candidates.front().provider : std::string(to_string(route.via));
}

std::string route_matrix(const Plan& plan) {
  Table::Row header{"From\\to"};
  for (int to = 0; to < plan.pe_count(); ++to) header.push_back(std::to_string(to));
  Table matrix(std::move(header));
  for (int from = 0; from < plan.pe_count(); ++from) {
    Table::Row row{std::to_string(from)};
    for (int to = 0; to < plan.pe_count(); ++to) {
      const Route route = plan.route(from, to);
      row.push_back(route.via == Via::p2p ? std::string(to_string(route.path)) : transport_of(route));
    }
    matrix.add(std::move(row));
  }
  return matrix.text(kGap);
}

std::string reason_without_subnets(const Route& route) {
  const std::size_t subnets = route.candidates.empty() ? 0 : route.candidates.front().subnets.size();
  return route.why.substr(0, route.why.size() - subnets);
}

// Routes that were chosen for the same reason take one row.
std::string kinds_of_route(const Plan& plan, std::optional<int> only) {
  struct Kind {
    Route example;
    std::size_t pairs = 0;
  };
  std::vector<Kind> kinds;
  std::map<std::tuple<Via, PathType, std::string>, std::size_t> places;
  std::size_t others = 0;
  for (const int from : pes_shown(plan, only)) {
    for (int to = only ? 0 : from + 1; to < plan.pe_count(); ++to) {
      if (to == from) continue;
      Route route = plan.route(from, to);
      auto key = std::tuple(route.via, route.path, reason_without_subnets(route));
      if (const auto known = places.find(key); known != places.end()) {
        ++kinds[known->second].pairs;
      } else if (kinds.size() == kMostKindsOfRoute) {
        ++others;
      } else {
        places.emplace(std::move(key), kinds.size());
        kinds.push_back({std::move(route), 1});
      }
    }
  }
  Table table({"Pairs", "Via", "Path", "Such as", "Why"});
  for (const auto& [route, pairs] : kinds) {
    const std::string rails = route.rails.empty() ? "" : ": " + describe(route.rails.front());
    table.add({std::to_string(pairs), transport_of(route), std::string(to_string(route.path)),
               fmt::format("PEs {} and {}{}", route.from, route.to, rails), route.why});
  }
  return table.text(kGap) + (others == 0 ? "" : fmt::format("and {} of other kinds\n", counted(others, "pair")));
}

// A row for each ringer, with the reason of its first PE. Empty if all data is direct.
std::string doorbells(const Plan& plan, std::optional<int> only) {
  std::map<Doorbell, std::vector<int>> by_ringer;
  for (const int pe : pes_shown(plan, only)) {
    for (int to = 0; to < plan.pe_count(); ++to) {
      if (plan.route(pe, to).via != Via::verbs) continue;
      by_ringer[plan.doorbell(pe).ringer].push_back(pe);
      break;
    }
  }
  Table table({"PEs", "Doorbell", "Such as", "Why"});
  for (const auto& [ringer, pes] : by_ringer) {
    table.add({std::to_string(pes.size()), std::string(to_string(ringer)), fmt::format("PE {}", pes.front()),
               plan.doorbell(pes.front()).explanation()});
  }
  return table.empty() ? "" : "\n" + table.text(kGap);
}

}  // namespace

std::string plan_text(const Plan& plan, std::optional<int> pe) {
  std::string text = fmt::format("{} on {}\n\n{}", counted(plan.pe_count(), "PE"),
                                 counted(plan.job().hosts.size(), "machine"), places_and_rails(plan, pe));
  if (plan.pe_count() < 2) return text;
  if (!pe && plan.pe_count() <= kWidestMatrix) text += "\n" + route_matrix(plan);
  return text + "\n" + kinds_of_route(plan, pe) + doorbells(plan, pe);
}

}  // namespace railyard
