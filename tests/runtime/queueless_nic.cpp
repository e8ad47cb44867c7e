// Preloaded, it makes a NIC open and pass its own probes, but refuse a queue for peers' packets.

#include <infiniband/verbs.h>

#include <cerrno>

extern "C" [[gnu::visibility("default")]] ibv_srq* ibv_create_srq(ibv_pd* /*pd*/,
                                                                  ibv_srq_init_attr* /*srq_init_attr*/) {
  errno = ENOMEM;
  return nullptr;
}
