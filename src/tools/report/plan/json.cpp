#include <nlohmann/json.hpp>

#include "plan/advice/advice.hpp"
#include "plan/job.hpp"
#include "tools/report/plan/labels.hpp"
#include "tools/report/plan/plan_report.hpp"

namespace railyard {
namespace {

using Json = nlohmann::ordered_json;

void put(Json& object, const char* key, std::optional<int> value) {
  if (value) object[key] = *value;
}

void put(Json& object, const char* key, const std::optional<BusId>& value) {
  if (value) object[key] = to_string(*value);
}

template <class Item, class Convert>
Json array_of(const std::vector<Item>& items, const Convert& convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json addresses(const std::vector<BusId>& gpus) {
  return array_of(gpus, [](const BusId& gpu) { return to_string(gpu); });
}

Json path_json(const Path& path) {
  return {{"path", to_string(path.type)}, {"hops", path.hops}, {"gbps", path.gbs * 8}};
}

// The planner assumes a speed where none is known, and that must not be printed as a fact.
bool has_speed(const JobHost& host, const std::string& nic, int port) {
  return host.port(host.find_port(nic, port)).port->gbps.has_value();
}

Json rail_json(const JobHost& host, const Rail& rail) {
  Json json{{"nic", rail.nic}};
  put(json, "bus", rail.bus);
  json["port"] = rail.port;
  put(json, "numa", rail.numa);
  json["path"] = to_string(rail.path);
  if (has_speed(host, rail.nic, rail.port)) json["gbps"] = rail.gbps;
  json["gdr"] = rail.gdr;
  json["flush"] = rail.flush_completions;
  json["flush_writes"] = rail.flush_writes;
  json["why"] = rail.why;
  return json;
}

Json port_advice_json(const JobHost& host, const PortAdvice& port) {
  Json json{{"nic", port.nic}, {"port", port.port}};
  json.update(path_json(port.path));
  if (!has_speed(host, port.nic, port.port)) json.erase("gbps");
  put(json, "relay", port.relay);
  json["through_cpu"] = port.through_cpu;
  json["gdr_read"] = port.gdr_read;
  return json;
}

Json advice_json(const JobHost& host, const Advice& advice) {
  const Channels& channels = advice.channels;
  return {{"ports", array_of(advice.ports, [&](const PortAdvice& port) { return port_advice_json(host, port); })},
          {"nvb_peers", addresses(advice.nvb_peers)},
          {"pxn_relays", addresses(advice.pxn_relays)},
          {"domain", addresses(advice.domain)},
          {"trimmed_ports", advice.trimmed_ports},
          {"local_pes", advice.local_pes},
          {"all_linked", advice.all_linked},
          {"gdr_all", advice.gdr_all},
          {"force_intra", advice.force_intra},
          {"keep_nics", advice.keep_nics},
          {"channels", {{"total", channels.total}, {"per_peer", channels.per_peer}, {"order", channels.order}}}};
}

Json pe_json(const Plan& plan, int number) {
  const PePlan pe = plan.pe(number);
  const JobHost& host = *plan.job().pe(number).host;
  Json json{{"pe", pe.pe}, {"host", pe.host}, {"machine", pe.machine}};
  put(json, "gpu", pe.gpu);
  json["numa"] = pe.numa.value_or(-1);
  json["cpus"] = format_cpu_list(pe.cpus);
  json["proxy_cpus"] = format_cpu_list(pe.proxy_cpus);
  json["rails"] = array_of(pe.rails, [&](const Rail& rail) { return rail_json(host, rail); });
  const DoorbellChoice doorbell = plan.doorbell(number);
  json["doorbell"] = {{"ringer", to_string(doorbell.ringer)}, {"why", doorbell.explanation()}};
  if (const auto advice = advise(plan, number)) json["advice"] = advice_json(host, *advice);
  return json;
}

Json pair_json(const RailPair& pair) {
  Json json{{"nic", pair.nic}, {"port", pair.port}};
  put(json, "gid_index", pair.gid_index);
  json["peer_nic"] = pair.peer_nic;
  json["peer_port"] = pair.peer_port;
  put(json, "peer_gid_index", pair.peer_gid_index);
  return json;
}

Json candidate_json(const Candidate& candidate) {
  Json json{{"via", to_string(candidate.via)}};
  if (candidate.via == Via::fabric) json["provider"] = candidate.provider;
  json["why"] = candidate.why;
  json["rails"] = array_of(candidate.rails, pair_json);
  return json;
}

Json route_json(const Plan& plan, int from, int to) {
  Route route = plan.route(from, to);
  Json json{{"from", from}, {"to", to}, {"via", to_string(route.via)}};
  if (route.via == Via::fabric) json["provider"] = route.candidates.front().provider;
  json["path"] = to_string(route.path);
  json["why"] = route.why;
  json["rails"] = array_of(route.rails, pair_json);
  if (route.via == Via::p2p) json["atomics"] = plan.has_p2p_atomics(from, to);
  if (const std::optional<Relay> relay = plan.relay(route)) {
    json["relay"] = {{"pe", relay->pe}, {"path", to_string(relay->path)}, {"why", relay->why}};
  }
  if (!route.candidates.empty()) {
    route.candidates.erase(route.candidates.begin());
    json["fallbacks"] = array_of(route.candidates, candidate_json);
  }
  if (const auto advice = advise(plan, from, to)) {
    Json& entry = json["advice"] = {{"channels", advice->channels}};
    put(entry, "relay", advice->relay);
    if (advice->diverted) entry["through_cpu"] = path_json(*advice->diverted);
    if (advice->prefer_reads) entry["prefer_reads"] = true;
  }
  return json;
}

// One element a line.
class ArrayWriter {
 public:
  ArrayWriter(std::ostream& out, const char* key) : out_(out) { out_ << ",\n \"" << key << "\": ["; }
  ArrayWriter(const ArrayWriter&) = delete;
  ArrayWriter& operator=(const ArrayWriter&) = delete;
  ~ArrayWriter() { out_ << ']'; }

  void add(const Json& element) {
    out_ << std::exchange(separator_, ",\n  ") << element.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

 private:
  std::ostream& out_;
  const char* separator_ = "\n  ";
};

}  // namespace

void write_plan_json(std::ostream& out, const Plan& plan, std::optional<int> pe, const std::vector<Warning>& warnings) {
  out << "{\"railyard\": 1";
  for (ArrayWriter pes(out, "pes"); const int shown : pes_shown(plan, pe)) pes.add(pe_json(plan, shown));
  for (ArrayWriter routes(out, "routes"); const int from : pes_shown(plan, pe)) {
    for (int to = 0; to < plan.pe_count() && out; ++to) routes.add(route_json(plan, from, to));
  }
  for (ArrayWriter list(out, "warnings"); const Warning& warning : warnings) {
    list.add({{"code", warning.code}, {"message", warning.message}});
  }
  out << "}\n";
}

}  // namespace railyard
