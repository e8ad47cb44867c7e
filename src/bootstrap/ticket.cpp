#include "bootstrap/ticket.hpp"

#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace railyard::bootstrap {
namespace {

constexpr auto kAddress = "RAILYARD_RUN_ADDRESS";
constexpr auto kSecret = "RAILYARD_RUN_SECRET";
constexpr auto kRank = "RAILYARD_RUN_RANK";
constexpr auto kSize = "RAILYARD_RUN_SIZE";
constexpr auto kHostGroup = "RAILYARD_RUN_HOST_GROUP";

}  // namespace

std::string make_secret() {
  std::array<std::uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) fail(ErrorKind::system, "cannot draw a secret: {}", errno_text(errno));
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

Environment variables_of(const Ticket& ticket) {
  return {{kAddress, to_string(ticket.rendezvous)},
          {kSecret, ticket.secret},
          {kRank, std::to_string(ticket.rank)},
          {kSize, std::to_string(ticket.size)},
          {kHostGroup, std::to_string(ticket.host_group)}};
}

std::optional<Ticket> ticket_from(const Environment& environment) {
  if (!environment.contains(kAddress)) return std::nullopt;
  const auto value = [&](const char* name) { return environment.contains(name) ? environment.at(name) : ""; };
  const auto number = [&](const char* name) { return parse_number<int>(value(name)).value_or(-1); };
  const auto address = SocketAddress::parse(value(kAddress));
  Ticket ticket{address.value_or(SocketAddress{}), value(kSecret), number(kRank), number(kSize), number(kHostGroup)};
  if (!address || ticket.secret.size() != kSecretLength || ticket.rank < 0 || ticket.rank >= ticket.size ||
      ticket.host_group < 0) {
    fail(ErrorKind::usage,
         "the RAILYARD_RUN_* variables are not as `railyard run` sets them; pass them on unchanged, "
         "or unset them all");
  }
  return ticket;
}

}  // namespace railyard::bootstrap
