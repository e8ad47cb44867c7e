#include "bootstrap/socket/handshake.hpp"

#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <unistd.h>

#include "base/bytes.hpp"

namespace railyard::bootstrap {
namespace {

Token signature_of(const ClientHello& client_hello, const Secret& secret, std::uint16_t port) {
  return sign(secret, "greeting" + to_bytes(client_hello.nonce) + to_bytes(port));
}

Token signature_of(const ServerHello& server_hello, const Secret& secret, const ClientHello& client_hello) {
  return sign(secret, "answer" + to_bytes(client_hello) + to_bytes(server_hello.nonce));
}

/// Compares in constant time.
bool same_token(const Token& one, const Token& other) { return memeql_sec(one.data(), other.data(), one.size()) != 0; }

}  // namespace

Token random_token() {
  Token token{};
  if (getentropy(token.data(), token.size()) != 0) {
    fail(ErrorKind::system, "cannot draw a secret: {}; allow the getrandom system call", errno_text(errno));
  }
  return token;
}

Token sign(const Secret& secret, std::string_view text) {
  hmac_sha256_ctx context{};
  hmac_sha256_set_key(&context, secret.size(), secret.data());
  hmac_sha256_update(&context, text.size(), reinterpret_cast<const std::uint8_t*>(text.data()));
  Token signature{};
  hmac_sha256_digest(&context, signature.size(), signature.data());
  return signature;
}

Token job_key(const Secret& secret) { return sign(secret, "name"); }

std::uint64_t this_process() {
  static const auto family = vector_from_bytes<std::uint64_t>(to_bytes(random_token())).front();
  return family + getpid();  // A forked child inherits the random number, but not the pid.
}

ClientHello make_client_hello(const Secret& secret, std::uint16_t port) {
  ClientHello client_hello{job_key(secret), random_token()};
  client_hello.signature = signature_of(client_hello, secret, port);
  return client_hello;
}

ServerHello make_server_hello(const Secret& secret, const ClientHello& client_hello) {
  ServerHello made{random_token()};
  made.signature = signature_of(made, secret, client_hello);
  return made;
}

ClientAuth make_client_auth(const Secret& secret, const ServerHello& server_hello, const Identity& identity) {
  return {identity, sign(secret, "proof" + to_bytes(server_hello) + to_bytes(identity))};
}

bool is_valid(const ClientHello& client_hello, const Secret& secret, std::uint16_t port) {
  return same_token(client_hello.signature, signature_of(client_hello, secret, port));
}

bool is_valid(const ServerHello& server_hello, const Secret& secret, const ClientHello& client_hello) {
  return same_token(server_hello.signature, signature_of(server_hello, secret, client_hello));
}

bool is_valid(const ClientAuth& auth, const Secret& secret, const ServerHello& server_hello) {
  return same_token(auth.signature, make_client_auth(secret, server_hello, auth.identity).signature);
}

}  // namespace railyard::bootstrap
