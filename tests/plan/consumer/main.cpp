#include <iostream>
#include <railyard/affinity.hpp>
#include <railyard/planner.hpp>

int main(int argc, char** argv) {
  railyard::planner::Request request;
  request.inputs.assign(argv + 1, argv + argc);
  request.nodes = 2;
  try {
    const railyard::planner::Plan plan(request);
    std::cout << plan.rails(0).at(0).nic << " by " << plan.route(0, 1).via << '\n'
              << railyard::affinity().exists << '\n';
  } catch (const railyard::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
