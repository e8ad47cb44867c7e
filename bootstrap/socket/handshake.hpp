#pragma once

// How a caller and a listener show each other that they know the job's secret, without sending it: a Greeting, an
// Answer, a Proof. The listener says nothing before a valid greeting, and the caller nothing more before a valid
// answer. Each signs what came before, so that a recording is of no use. These forms are the same in all versions.

#include <array>
#include <cstdint>
#include <string_view>

namespace railyard::bootstrap {

using Token = std::array<std::uint8_t, 16>;
using Secret = Token;

Token random_token();

/// HMAC-SHA-256, cut to a token's length.
Token sign(const Secret& secret, std::string_view text);

/// Tells apart the jobs that share a port.
Token public_name(const Secret& secret);

/// Differs between any two processes, on any machines.
std::uint64_t this_process();

struct Claim {
  std::uint32_t protocol;
  std::int32_t rank;
  std::int32_t size;
};

struct Greeting {
  Token job;
  Token nonce;
  Token signature;  ///< Covers the port, so that whoever holds another port cannot pass the greeting on.
};

struct Answer {
  Token nonce;
  Token signature;
};

struct Proof {
  Claim claim;
  Token signature;
};

Greeting greet(const Secret& secret, std::uint16_t port);
Answer answer(const Secret& secret, const Greeting& greeting);
Proof prove(const Secret& secret, const Answer& answer, const Claim& claim);

bool is_valid(const Greeting& greeting, const Secret& secret, std::uint16_t port);
bool is_valid(const Answer& answer, const Secret& secret, const Greeting& greeting);
bool is_valid(const Proof& proof, const Secret& secret, const Answer& answer);

}  // namespace railyard::bootstrap
