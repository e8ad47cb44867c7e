// Preloaded, it makes a real NIC claim the least that Railyard works with: no shared receive queue, no atomics, and
// short queues.

#include <dlfcn.h>
#include <infiniband/verbs.h>

extern "C" [[gnu::visibility("default")]] int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  const auto real = reinterpret_cast<decltype(&ibv_query_device)>(dlsym(RTLD_NEXT, "ibv_query_device"));
  const int code = real(context, device_attr);
  device_attr->max_srq = 0;
  device_attr->atomic_cap = IBV_ATOMIC_NONE;
  device_attr->max_qp_wr = 64;
  device_attr->max_qp_rd_atom = device_attr->max_qp_init_rd_atom = 1;
  return code;
}
