// The floor of any library on TCP: two processes, each on a core of its own, that poll one loopback connection.

#define _GNU_SOURCE
#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bare.h"

enum { kBlock = 1 << 20, kWord = 8, kBatches = 100 };

static int connection;
static int waiter = -1;  ///< An epoll set, once there is one.
static bool serves;
static char buffer[kBlock];

static void move(bool sends, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    if (!sends && waiter >= 0 && epoll_wait(waiter, &(struct epoll_event){0}, 1, 0) == 0) continue;
    const ssize_t moved = sends ? send(connection, buffer + done, bytes - done, MSG_DONTWAIT)
                                : recv(connection, buffer + done, bytes - done, MSG_DONTWAIT);
    must(moved > 0 || (moved < 0 && errno == EAGAIN), "the connection ended");
    if (moved > 0) done += moved;
  }
}

/// The least seconds for so many bytes one way and a word back.
static double round_trip(size_t bytes, int repeats) {
  double best = INFINITY;
  for (int batch = 0; batch < kBatches; ++batch) {
    const double start = seconds_now();
    for (int i = 0; i < repeats; ++i) {
      move(serves, bytes);
      move(!serves, kWord);
    }
    const double each = (seconds_now() - start) / repeats;
    if (each < best) best = each;
  }
  return best;
}

int main(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  struct sockaddr* const name = (struct sockaddr*)&address;
  socklen_t length = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  must(bind(listener, name, length) == 0 && listen(listener, 1) == 0 && getsockname(listener, name, &length) == 0,
       "listen");
  const int near = socket(AF_INET, SOCK_STREAM, 0);
  must(connect(near, name, length) == 0, "connect");
  const int far = accept(listener, NULL, NULL);
  const pid_t child = fork();
  must(far >= 0 && child >= 0, "accept and fork");
  serves = child != 0;
  connection = serves ? near : far;
  close(serves ? far : near);
  must(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0, "TCP_NODELAY");
  bind_to_core(serves ? 0 : 1);

  const double word = round_trip(kWord, 64);
  const double block = round_trip(kBlock, 4);
  // libfabric and UCX read a socket only once epoll has named it.
  waiter = epoll_create1(0);
  must(epoll_ctl(waiter, EPOLL_CTL_ADD, connection, &(struct epoll_event){.events = EPOLLIN}) == 0, "epoll");
  const double word_by_epoll = round_trip(kWord, 64);
  if (!serves) return 0;
  printf("epoll-get %.5g us\n", 1e6 * word_by_epoll);
  printf("bare-ping-pong %.5g us\nbare-barrier %.5g us\n", 1e6 * word / 2, 1e6 * word / 2);
  printf("bare-get %.5g us\nbare-fetch-add %.5g us\n", 1e6 * word, 1e6 * word);
  printf("bare-put-1MiB %.5g GB/s\n", kBlock / 1e9 / block);
  int status = 0;
  return wait(&status) == child && status == 0 ? 0 : 1;
}
