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
Token job_key(const Secret& secret);

/// Differs between any two processes, on any machines.
std::uint64_t this_process();

struct Identity {
  std::uint32_t protocol;
  std::int32_t rank;
  std::int32_t size;
};

struct ClientHello {
  Token job;
  Token nonce;
  Token signature;  ///< Covers the port, so that whoever holds another port cannot pass the greeting on.
};

struct ServerHello {
  Token nonce;
  Token signature;
};

struct ClientAuth {
  Identity identity;
  Token signature;
};

ClientHello make_client_hello(const Secret& secret, std::uint16_t port);
ServerHello make_server_hello(const Secret& secret, const ClientHello& client_hello);
ClientAuth make_client_auth(const Secret& secret, const ServerHello& server_hello, const Identity& identity);

bool is_valid(const ClientHello& client_hello, const Secret& secret, std::uint16_t port);
bool is_valid(const ServerHello& server_hello, const Secret& secret, const ClientHello& client_hello);
bool is_valid(const ClientAuth& auth, const Secret& secret, const ServerHello& server_hello);

}  // namespace railyard::bootstrap
