#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/process.hpp"

namespace railyard::test {

/// Two GPUs, each with a RoCE NIC under its switch, and a subnet for each rail.
inline nlohmann::json two_rails(const std::string& host, int number) {
  using nlohmann::json;
  json box{{"railyard", 1}, {"host", host}, {"numa", {{{"id", 0}, {"cpus", "0-7"}}}}};
  for (const int rail : {1, 2}) {
    const std::string bus = "0000:" + std::to_string(rail);
    const std::string address = "::ffff:198.18." + std::to_string(rail) + "." + std::to_string(number);
    const json gid{{"index", number}, {"type", "roce-v2"}, {"address", address}, {"prefix", 24}};
    const json port{{"link", "ethernet"}, {"gbps", 400}, {"gids", json::array({gid})}};
    const json bridges = json::array({bus + "0:00.0"});
    box["gpus"].push_back({{"bus", bus + "2:00.0"}, {"numa", 0}, {"bridges", bridges}});
    box["nics"].push_back({{"name", "rail" + std::to_string(rail)},
                           {"bus", bus + "3:00.0"},
                           {"numa", 0},
                           {"bridges", bridges},
                           {"ports", json::array({port})}});
  }
  return box;
}

class PlanCommand : public testing::Test {
 protected:
  std::string file(const nlohmann::json& box) { return folder.write(std::to_string(files++) + ".json", box.dump()); }

  ScratchFolder folder;
  int files = 0;
  std::string alpha = file(two_rails("alpha", 3));
  std::string bravo = file(two_rails("bravo", 5));
};

}  // namespace railyard::test
