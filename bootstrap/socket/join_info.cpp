#include "bootstrap/socket/join_info.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace railyard::bootstrap {
namespace {

constexpr auto kAddress = "RAILYARD_RUN_ADDRESS";
constexpr auto kSecret = "RAILYARD_RUN_SECRET";
constexpr auto kRank = "RAILYARD_RUN_RANK";
constexpr auto kSize = "RAILYARD_RUN_SIZE";
constexpr auto kHostGroup = "RAILYARD_RUN_HOST_GROUP";

/// The layout of a UniqueId. It is the same in all versions, so that a PE of another version reaches the root and is
/// told of the mismatch.
struct IdFields {
  SocketAddress address;
  Secret secret;
  std::array<char, 78> maker;
  Token checksum;
};

Token checksum_of(const IdFields& id) { return sign(id.secret, "id" + to_bytes(id.address) + to_bytes(id.maker)); }

std::optional<Secret> secret_from_hex(std::string_view text) {
  Secret secret{};
  if (text.size() != 2 * secret.size()) return std::nullopt;
  for (std::size_t i = 0; i < secret.size(); ++i) {
    const auto byte = parse_number<std::uint8_t>(text.substr(2 * i, 2), 16);
    if (!byte) return std::nullopt;
    secret[i] = *byte;
  }
  return secret;
}

}  // namespace

JoinInfo launcher_join_info(const SocketAddress& address, const Secret& secret, int rank, int size) {
  return {.host = address.host(),
          .ports = {address.port},
          .secret = secret,
          .rank = rank,
          .size = size,
          .one_machine = true,
          .root_title = "the job's launcher",
          .remedy = "if its job is over, unset the RAILYARD_RUN_* variables"};
}

Environment variables_of(const JoinInfo& info) {
  return {{kAddress, fmt::format("{}:{}", info.host, info.ports.at(0))},
          {kSecret, fmt::format("{:02x}", fmt::join(info.secret, ""))},
          {kRank, std::to_string(info.rank)},
          {kSize, std::to_string(info.size)},
          {kHostGroup, std::to_string(info.host_group)}};
}

std::optional<JoinInfo> join_info_from(const Environment& environment) {
  if (!environment.contains(kAddress)) return std::nullopt;
  const auto value = [&](const char* name) { return environment.contains(name) ? environment.at(name) : ""; };
  const auto number = [&](const char* name) { return parse_number<int>(value(name)).value_or(-1); };
  const auto address = parse_host_and_port(value(kAddress));
  const auto secret = secret_from_hex(value(kSecret));
  if (!address || !address->port || !secret || number(kRank) < 0 || number(kRank) >= number(kSize) ||
      number(kSize) > kMostPes || number(kHostGroup) < 0) {
    fail(ErrorKind::usage,
         "the RAILYARD_RUN_* variables are not as `railyard run` sets them; pass them on unchanged, "
         "or unset them all");
  }
  JoinInfo info =
      launcher_join_info(SocketAddress::loopback().with_port(*address->port), *secret, number(kRank), number(kSize));
  info.host_group = number(kHostGroup);
  return info;
}

UniqueId write_id(const SocketAddress& address, const Secret& secret) {
  IdFields id{address, secret};
  store_text(id.maker, host_name());
  id.checksum = checksum_of(id);
  return std::bit_cast<UniqueId>(id);
}

JoinInfo read_id(const UniqueId& id, int rank, int size) {
  if (size < 1 || size > kMostPes) {
    fail(ErrorKind::usage, "init: the job's size is given as {}; pass the number of PEs, from 1 to {}", size, kMostPes);
  }
  if (rank < 0 || rank >= size) {
    fail(ErrorKind::usage, "init: rank {} is out of range; number the PEs from 0 to {}", rank, size - 1);
  }
  const auto fields = std::bit_cast<IdFields>(id);
  if (fields.checksum != checksum_of(fields)) {
    const bool zeroed = std::ranges::all_of(id.bytes, [](unsigned char byte) { return byte == 0; });
    fail(ErrorKind::usage,
         "PE {}: init: the job's id is {}; copy all {} bytes of one unique_id() to every PE, as binary", rank,
         zeroed ? "all zeros" : "damaged", sizeof id);
  }
  const std::string maker = stored_text(fields.maker);
  JoinInfo info{.root_process = RootProcess::id_maker,
                .host = fields.address.host(),
                .ports = {fields.address.port},
                .secret = fields.secret,
                .rank = rank,
                .size = size,
                .one_machine = fields.address.is_loopback(),
                .root_title = fmt::format("the process on {} that made the job's id", maker),
                .remedy = "an id is stale once its job has started or its maker has ended, so make one for each job"};
  if (maker != host_name()) {
    info.remedy = fmt::format("{}set RAILYARD_IFACE on {} to an interface that all machines reach. Also, {}",
                              info.one_machine ? "the id serves one machine only, so " : "check the firewall, or ",
                              maker, info.remedy);
  }
  return info;
}

}  // namespace railyard::bootstrap
