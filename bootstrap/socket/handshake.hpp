#pragma once

// Mutual authentication: a client and a server prove that they know the job's secret, without sending it. The messages
// are ClientHello, ServerHello and ClientAuth. The server sends nothing before a valid ClientHello, and the client
// nothing more before a valid ServerHello. Each message signs the one before it, which defeats replay.
//
// The layouts are the same in all versions of Railyard.

#include <array>
#include <cstdint>
#include <string_view>

namespace railyard::bootstrap {

using Token = std::array<std::uint8_t, 16>;
using Secret = Token;

Token random_token();

/// HMAC-SHA-256, cut to a token's length.
Token sign(const Secret& secret, std::string_view text);

/// A public name for the job, which tells apart the jobs that share a port.
Token job_key(const Secret& secret);

/// An id for this process that is unique across machines.
std::uint64_t this_process();

struct Identity {
  std::uint32_t protocol;
  std::int32_t rank;
  std::int32_t size;
};

struct ClientHello {
  Token job;
  Token nonce;
  Token signature;  ///< Covers the port, so that a server on another port cannot relay the message.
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
