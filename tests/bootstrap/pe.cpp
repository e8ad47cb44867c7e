// A PE that joins two jobs in a row. usage: bootstrap_pe [FAULT [RANK]]
// PE RANK (default 1) then misbehaves as FAULT says; see misbehave(). With ID_FILE it joins by id, as PE_RANK of
// PE_COUNT; every PE makes ids, and those of ID_MAKER are used.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "checked_exchange.hpp"

using namespace railyard;

namespace {

void misbehave(std::unique_ptr<Bootstrap>& job, std::string_view how) {
  if (how == "dawdle") return static_cast<void>(sleep(2));
  if (how == "fork-and-die" && fork() != 0) std::raise(SIGKILL);
  if (how == "die") std::raise(SIGKILL);
  if (how == "exit") std::exit(0);
  if (how == "abort") job->abort("the disk is full");
  if (how == "abort-and-exit") job->abort("the disk is full"), _exit(1);
  if (how == "end-job") job->exit_job(7), _exit(7);
  if (how == "end-well") job->exit_job(0), std::exit(0);
  if (how == "drop") job.reset();
  if (how == "leave") job->leave();
  if (how == "stall") std::puts("stalling"), std::fflush(stdout);
  pause();
}

std::unique_ptr<Bootstrap> join(const Environment& environment, int round) {
  const Settings settings = parse_settings(environment);
  if (!environment.contains("ID_FILE")) return join_job(environment, settings, {}, {});
  const std::string file = environment.at("ID_FILE") + std::to_string(round);
  UniqueId id = make_unique_id(environment);
  if (environment.at("ID_MAKER") == environment.at("PE_RANK")) {
    std::ofstream(file + ".new").write(reinterpret_cast<const char*>(&id), sizeof id);
    std::filesystem::rename(file + ".new", file);
  }
  while (!std::ifstream(file).read(reinterpret_cast<char*>(&id), sizeof id)) usleep(10'000);
  const int rank = std::stoi(environment.at("PE_RANK"));
  return join_job(environment, settings, {.id = &id, .rank = rank, .size = std::stoi(environment.at("PE_COUNT"))}, {});
}

}  // namespace

int main(int argc, char** argv) try {
  const Environment environment = process_environment();
  for (int round = 0; round < 2; ++round) {
    auto job = join(environment, round);
    test::checked_exchange(*job);
    if (argc > 1 && round == 0 && job->rank() == (argc > 2 ? std::stoi(argv[2]) : 1)) misbehave(job, argv[1]);
    job->barrier();
    fmt::print("round {}: PE {} of {} in group {}\n", round, job->rank(), job->size(), job->host_group());
    job->leave();
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
