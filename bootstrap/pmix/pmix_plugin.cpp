#include <pmix.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <mutex>

#include "base/error.hpp"
#include "bootstrap/pmix/pmix_client.hpp"

namespace railyard::bootstrap {
namespace {

void check(pmix_status_t status, const char* call) {
  if (status != PMIX_SUCCESS) fail(ErrorKind::system, "{} failed: {}", call, PMIx_Error_string(status));
}

struct Release {
  void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};
using Value = std::unique_ptr<pmix_value_t, Release>;

/// It stays connected until the process exits: neither PMIx nor an MPI that uses it starts reliably a second time.
class Client final : public PmixClient {
 public:
  void require_connection() const {
    if (getpid() != process_)
      fail(ErrorKind::usage, "this process's parent has used PMIx, which a fork does not survive");
    check(status_, "PMIx_Init");
  }

  // While a call is stuck, the launcher is right to see a crash.
  void disconnect() override {
    if (status_ == PMIX_SUCCESS && getpid() == process_ && in_call_.try_lock()) PMIx_Finalize(nullptr, 0);
  }

  Place place() const override {
    const auto count = [this](const char* key) {
      return static_cast<int>(get(PMIX_RANK_WILDCARD, key, PMIX_UINT32)->data.uint32);
    };
    const int size = count(PMIX_JOB_SIZE);
    return {static_cast<int>(me_.rank), size, count(PMIX_LOCAL_SIZE) == size};
  }

  std::string broadcast(std::string bytes) override {
    const std::unique_lock lock(in_call_, std::try_to_lock);
    if (!lock) fail(ErrorKind::usage, "an earlier init still waits in PMIx");
    // PMIx keeps what it has fetched, so each init needs a key of its own.
    const std::string key = fmt::format("railyard.root.{}", broadcasts_++);
    if (me_.rank == 0) {
      pmix_value_t value{.type = PMIX_BYTE_OBJECT};
      value.data.bo = {bytes.data(), bytes.size()};
      check(PMIx_Put(PMIX_GLOBAL, key.c_str(), &value), "PMIx_Put");
      check(PMIx_Commit(), "PMIx_Commit");
    }
    pmix_info_t collect{PMIX_COLLECT_DATA};
    collect.value.type = PMIX_BOOL;
    collect.value.data.flag = true;
    const pmix_proc_t all = process_of(PMIX_RANK_WILDCARD);
    check(PMIx_Fence(&all, 1, &collect, 1), "PMIx_Fence");
    if (me_.rank == 0) return bytes;
    const Value value = get(0, key.c_str(), PMIX_BYTE_OBJECT);
    return {value->data.bo.bytes, value->data.bo.size};
  }

 private:
  pmix_proc_t process_of(pmix_rank_t rank) const {
    pmix_proc_t process = me_;
    process.rank = rank;
    return process;
  }

  Value get(pmix_rank_t rank, const char* key, pmix_data_type_t type) const {
    const pmix_proc_t owner = process_of(rank);
    pmix_value_t* found = nullptr;
    const pmix_status_t status = PMIx_Get(&owner, key, nullptr, 0, &found);
    Value value(found);
    check(status == PMIX_SUCCESS && value->type != type ? PMIX_ERR_TYPE_MISMATCH : status,
          fmt::format("PMIx_Get of {}", key).c_str());
    return value;
  }

  pid_t process_ = getpid();
  pmix_proc_t me_{};
  /// Kept, since after a failure PMIx 4 reports success to a second PMIx_Init, and crashes in PMIx_Finalize.
  pmix_status_t status_ = PMIx_Init(&me_, nullptr, 0);
  std::mutex in_call_;
  int broadcasts_ = 0;
};

}  // namespace
}  // namespace railyard::bootstrap

railyard::bootstrap::PmixClient* railyard_pmix_client() {
  // Never destroyed, since a thread may be stuck in it while the process exits.
  static auto* const client = new railyard::bootstrap::Client;
  static std::once_flag registered;
  std::call_once(registered, [] { std::atexit([] { client->disconnect(); }); });
  client->require_connection();
  return client;
}
