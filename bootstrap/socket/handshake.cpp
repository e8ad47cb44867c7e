#include "bootstrap/socket/handshake.hpp"

#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <unistd.h>

#include "base/bytes.hpp"

namespace railyard::bootstrap {
namespace {

Token signature_of(const Greeting& greeting, const Secret& secret, std::uint16_t port) {
  return sign(secret, "greeting" + to_bytes(greeting.nonce) + to_bytes(port));
}

Token signature_of(const Answer& answer, const Secret& secret, const Greeting& greeting) {
  return sign(secret, "answer" + to_bytes(greeting) + to_bytes(answer.nonce));
}

/// Takes the same time wherever the two differ.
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

Token public_name(const Secret& secret) { return sign(secret, "name"); }

std::uint64_t this_process() {
  static const auto family = vector_from_bytes<std::uint64_t>(to_bytes(random_token())).front();
  return family + getpid();  // A forked child has its parent's random number.
}

Greeting greet(const Secret& secret, std::uint16_t port) {
  Greeting greeting{public_name(secret), random_token()};
  greeting.signature = signature_of(greeting, secret, port);
  return greeting;
}

Answer answer(const Secret& secret, const Greeting& greeting) {
  Answer made{random_token()};
  made.signature = signature_of(made, secret, greeting);
  return made;
}

Proof prove(const Secret& secret, const Answer& answer, const Claim& claim) {
  return {claim, sign(secret, "proof" + to_bytes(answer) + to_bytes(claim))};
}

bool is_valid(const Greeting& greeting, const Secret& secret, std::uint16_t port) {
  return same_token(greeting.signature, signature_of(greeting, secret, port));
}

bool is_valid(const Answer& answer, const Secret& secret, const Greeting& greeting) {
  return same_token(answer.signature, signature_of(answer, secret, greeting));
}

bool is_valid(const Proof& proof, const Secret& secret, const Answer& answer) {
  return same_token(proof.signature, prove(secret, answer, proof.claim).signature);
}

}  // namespace railyard::bootstrap
