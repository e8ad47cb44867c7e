#include "plan/advice/channels.hpp"

#include <algorithm>
#include <bit>

#include "plan/paths/link_speeds.hpp"

namespace railyard {
namespace {

constexpr int kOnAllDirect = 32;
constexpr int kUsual = 4;

int next_power_of_two(int count) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(count))); }

std::vector<int> bit_reversed(int count) {
  std::vector<int> order{0};
  for (int step = next_power_of_two(count) / 2; step > 0; step /= 2) {
    for (std::size_t i = 0, size = order.size(); i < size; ++i) order.push_back(order[i] + step);
  }
  std::erase_if(order, [&](int channel) { return channel >= count; });
  return order;
}

}  // namespace

int local_pair_channels(const Gpu& gpu, const Path& path) {
  if (path.type != PathType::NVL || gpu.links.empty()) return 2;
  const auto links = static_cast<int>(path.gbs / gpu_link_gbs(gpu, gpu.links.front().type) + 1e-9);
  return (is_gfx94x(gpu) ? 4 : 2) * std::max(1, links);
}

Channels count_channels(const ChannelFacts& facts, const Settings& settings) {
  // If the user sets only one bound, the other bound's default moves so that the two do not conflict.
  const int usual = facts.all_direct ? kOnAllDirect : kUsual;
  const int cap = facts.all_direct ? kOnAllDirect : facts.nvidia ? 64 : 128;
  const int most = settings.max_channels.value_or(std::max(cap, settings.min_channels.value_or(0)));
  const int fewest = settings.min_channels.value_or(std::min(usual, most));
  const int wanted = std::clamp(facts.collective, fewest, most);

  Channels channels{.total = next_power_of_two(wanted)};
  if (channels.total > most) channels.total = channels.total / 2 >= fewest ? channels.total / 2 : most;
  if (facts.one_gpu_per_cpu && !facts.all_direct) {
    channels.per_peer = channels.total;
  } else if (settings.derive_channels_per_peer) {
    channels.per_peer = next_power_of_two(std::min(wanted, facts.min_pair_channels));
  } else {
    channels.per_peer = settings.channels_per_peer.value_or(usual);
  }
  channels.per_peer = std::min(channels.per_peer, channels.total);
  channels.order = bit_reversed(channels.total);
  return channels;
}

}  // namespace railyard
