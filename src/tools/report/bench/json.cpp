#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "tools/report/bench/links.hpp"

namespace railyard {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const BenchResult& result) {
  Json json{{"test", result.test},           {"measure", result.measure},
            {"operation", result.operation}, {"route", result.route},
            {"from", result.from},           {"bytes", result.bytes},
            {"value", result.value},         {"unit", unit_of(result.measure)}};
  if (const auto& baseline = result.baseline) {
    json["baseline"] = {
        {"name", baseline->name}, {"value", baseline->value}, {"ratio", result.value / baseline->value}};
  }
  if (result.bus_bandwidth) json["bus_bandwidth"] = *result.bus_bandwidth;
  for (std::size_t i = 0; result.percentiles && i < kPercentileNames.size(); ++i) {
    json["percentiles"][kPercentileNames[i]] = (*result.percentiles)[i];
  }
  return json;
}

Json json_of(const BenchPairs& pairs) {
  const LinkJudge judge(pairs);
  Json links = Json::array();
  for (const BenchLink& link : pairs.links) {
    links.push_back({{"from", link.from},
                     {"to", link.to},
                     {"route", link.route},
                     {"latency", link.latency},
                     {"bandwidth", link.bandwidth},
                     {"slow", judge.is_slow(link)}});
  }
  return {{"hosts", pairs.hosts}, {"links", std::move(links)}};
}

BenchResult result_from(const Json& json) {
  BenchResult result{json.at("test"),      json.at("measure"), json.at("route"), json.at("from"),
                     json.at("operation"), json.at("bytes"),   json.at("value")};
  if (json.contains("baseline")) result.baseline = {json["baseline"].at("name"), json["baseline"].at("value")};
  if (json.contains("bus_bandwidth")) result.bus_bandwidth = json["bus_bandwidth"];
  if (json.contains("percentiles")) {
    std::ranges::transform(kPercentileNames, result.percentiles.emplace().begin(),
                           [&](const char* name) -> double { return json["percentiles"].at(name); });
  }
  return result;
}

BenchPairs pairs_from(const Json& json) {
  BenchPairs pairs{json.at("hosts")};
  for (const Json& link : json.at("links")) {
    pairs.links.push_back({link.at("from"), link.at("to"), link.at("route"), link.at("latency"), link.at("bandwidth")});
  }
  return pairs;
}

}  // namespace

std::string bench_json(const BenchReport& report) {
  Json document{{"railyard", 1},
                {"target", report.target},
                {"pes", report.pes},
                {"results", Json::array()},
                {"pairs", Json::array()},
                {"routes", report.routes},
                {"skipped_routes", report.skipped_routes}};
  for (const BenchResult& result : report.results) document["results"].push_back(json_of(result));
  for (const BenchPairs& pairs : report.pairs) document["pairs"].push_back(json_of(pairs));
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

BenchReport parse_bench_json(const std::string& text) try {
  const Json document = Json::parse(text);
  BenchReport report{document.at("target"), document.at("pes"),           {}, {},
                     document.at("routes"), document.at("skipped_routes")};
  for (const Json& result : document.at("results")) report.results.push_back(result_from(result));
  for (const Json& pairs : document.at("pairs")) report.pairs.push_back(pairs_from(pairs));
  return report;
} catch (const Json::exception& error) {
  fail(ErrorKind::system, "cannot read the benchmark's results: {}", error.what());
}

}  // namespace railyard
