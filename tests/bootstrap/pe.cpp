// A PE that joins two jobs in a row. Given a word, PE 1 misbehaves in that way.

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "checked_exchange.hpp"

using namespace railyard;

namespace {

void misbehave(std::unique_ptr<Bootstrap>& job, std::string_view how) {
  if (how == "die") std::raise(SIGKILL);
  if (how == "exit") std::exit(0);
  if (how == "abort") job->abort("the disk is full");
  if (how == "drop") job.reset();
  if (how == "leave") job->leave();
  pause();
}

}  // namespace

int main(int argc, char** argv) try {
  const Environment environment = process_environment();
  for (int round = 0; round < 2; ++round) {
    auto job = join_job(environment, parse_settings(environment), {}, {});
    test::checked_exchange(*job);
    if (argc > 1 && job->rank() == 1) misbehave(job, argv[1]);
    job->barrier();
    fmt::print("round {}: PE {} of {} in group {}\n", round, job->rank(), job->size(), job->host_group());
    job->leave();
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
