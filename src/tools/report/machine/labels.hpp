#pragma once

#include <optional>
#include <string>

#include "topology/model/machine.hpp"

// The words that the tables, the picture and the comparison share. Each is empty for what is unknown.
namespace railyard {

/// As in "32 GT/s x16".
std::string describe(const std::optional<PcieLink>& link);

/// As in "AMD EPYC 9654", or "AMD x86_64" where the name is unknown.
std::string describe(const Cpu& cpu);

/// The link above a switch.
std::string describe_switch_link(const Machine& machine, const BusId& bridge);

/// As in "0000:40", since it stands for a whole bus.
std::string host_bridge_name(const BusId& bridge);

/// "InfiniBand", "RoCE", "EFA", "Slingshot" and the like.
std::string network_name(const Nic& nic, const Port& port);

/// As in "400 Gb/s".
std::string describe_speed(const Port& port);

/// "XGMI" or "NVLink".
std::string_view link_name(GpuLinkType type);

/// As in "7 XGMI to GPUs" or "18 NVLink to switches".
std::string describe_links(const Gpu& gpu);

template <class Value>
std::string text_of(const std::optional<Value>& value) {
  using std::to_string;
  return value ? to_string(*value) : "";
}

}  // namespace railyard
