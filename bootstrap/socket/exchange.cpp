#include "bootstrap/socket/exchange.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/bytes.hpp"

namespace railyard::bootstrap {
namespace {

void append_piece(std::string& message, const std::string& piece) {
  message += to_bytes(std::uint64_t{piece.size()});
  message += piece;
}

std::string take_piece(std::string_view& message) {
  const auto size = from_bytes<std::uint64_t>(message.substr(0, sizeof(std::uint64_t)));
  if (size > message.size() - sizeof size) {
    fail(ErrorKind::remote, "a peer sent a message that is cut short; give all PEs one build of Railyard");
  }
  std::string piece(message.substr(sizeof size, size));
  message.remove_prefix(sizeof size + piece.size());
  return piece;
}

/// Sorts by sender. On entry, piece i is the one from PE rank - i.
std::vector<std::string> by_rank(std::vector<std::string> pieces, int rank) {
  std::ranges::reverse(pieces);
  std::ranges::rotate(pieces, pieces.end() - rank - 1);
  return pieces;
}

}  // namespace

int round_count(int size) { return static_cast<int>(std::bit_width(static_cast<unsigned>(size - 1))); }

std::vector<std::string> all_gather(int rank, int size, std::string mine, const SendRecv& send_recv) {
  std::vector<std::string> pieces;
  pieces.push_back(std::move(mine));
  for (int round = 0; round < round_count(size); ++round) {
    const std::size_t count = std::min(pieces.size(), size - pieces.size());
    std::string message;
    for (std::size_t i = 0; i < count; ++i) append_piece(message, pieces[i]);
    message = send_recv(round, message);
    std::string_view rest = message;
    for (std::size_t i = 0; i < count; ++i) pieces.push_back(take_piece(rest));
  }
  return by_rank(std::move(pieces), rank);
}

std::vector<std::string> all_to_all(int rank, std::vector<std::string> outgoing, const SendRecv& send_recv) {
  // After the rotation, piece i is bound for PE rank + i. It moves in round k if bit k of i is set.
  std::ranges::rotate(outgoing, outgoing.begin() + rank);
  const int size = static_cast<int>(outgoing.size());
  for (int round = 0; round < round_count(size); ++round) {
    std::string message;
    for (int i = 0; i < size; ++i) {
      if ((i >> round & 1) != 0) append_piece(message, outgoing[i]);
    }
    message = send_recv(round, message);
    std::string_view rest = message;
    for (int i = 0; i < size; ++i) {
      if ((i >> round & 1) != 0) outgoing[i] = take_piece(rest);
    }
  }
  return by_rank(std::move(outgoing), rank);
}

}  // namespace railyard::bootstrap
