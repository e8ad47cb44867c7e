// Preloaded, it makes a real NIC wait for an answer without end, so that a cut is never reported.

#include <dlfcn.h>
#include <infiniband/verbs.h>

extern "C" [[gnu::visibility("default")]] int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  const auto real = reinterpret_cast<decltype(&ibv_modify_qp)>(dlsym(RTLD_NEXT, "ibv_modify_qp"));
  attr->timeout = 0;
  return real(qp, attr, attr_mask);
}
