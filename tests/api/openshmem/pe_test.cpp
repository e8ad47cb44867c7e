// Every PE of an OpenSHMEM job runs these tests, in step.

#include <gtest/gtest.h>
#include <shmem.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

extern "C" {
double generic_transfers();
long generic_atomics();
int generic_collectives();
}

namespace {

int me() { return shmem_my_pe(); }
int pes() { return shmem_n_pes(); }
int next() { return (me() + 1) % pes(); }
int previous() { return (me() + pes() - 1) % pes(); }

constexpr int kMostPes = 16;
long sync_words[SHMEM_SYNC_SIZE];
int generation = 1;
long initialised = 41;
char untouched[1 << 20];
const int kConstants[] = {3, 5, 8};

TEST(Variables, GlobalStaticAndConstantOnesAreSymmetric) {
  static int copied[3];
  EXPECT_EQ(shmem_long_atomic_fetch_add(&initialised, me() + 1, next()), 41);
  shmem_char_p(&untouched[sizeof untouched - 1], 'x', next());
  shmem_int_get(copied, kConstants, 3, next());
  shmem_barrier_all();
  EXPECT_EQ(initialised, 42 + previous());
  EXPECT_EQ(untouched[sizeof untouched - 1], 'x');
  EXPECT_EQ(copied[2], 8);

  int local = 0;
  EXPECT_TRUE(shmem_addr_accessible(&initialised, next()));
  EXPECT_FALSE(shmem_addr_accessible(&local, next()));
  EXPECT_EQ(shmem_ptr(&initialised, me()), &initialised);
  const auto* const theirs = static_cast<long*>(shmem_ptr(&initialised, next()));
  EXPECT_EQ(theirs != nullptr ? *theirs : 42 + me(), 42 + me());
}

TEST(Variables, AForksChildHasItsOwn) {
  const pid_t child = fork();
  if (child == 0) _exit(generation);
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 2);
  EXPECT_EQ(generation, 1);
}

TEST(Generic, FormsOfC11) {
  EXPECT_EQ(generic_transfers(), 202);
  EXPECT_EQ(generic_atomics(), 1116);
  EXPECT_EQ(generic_collectives(), pes());
}

TEST(Memory, IsClearedAlignedAndKeptWhenItGrows) {
  auto* words = static_cast<long*>(shmem_malloc(800));
  std::fill_n(words, 100, -1);
  shmem_free(words);
  words = static_cast<long*>(shmem_calloc(100, sizeof(long)));
  EXPECT_EQ(std::count(words, words + 100, 0), 100);
  words[99] = me();
  words = static_cast<long*>(shmem_realloc(words, 1 << 16));
  EXPECT_EQ(shmem_long_g(words + 99, next()), next());
  EXPECT_EQ(shmem_realloc(words, std::size_t{1} << 50), nullptr);
  EXPECT_EQ(shmem_realloc(words, 0), nullptr);
  void* const aligned = shmem_align(8 << 20, 1);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(aligned) % (8 << 20), 0U);
  shmem_free(aligned);
  EXPECT_EQ(shmem_malloc(0), nullptr);
}

TEST(Transfers, SizedStridedAndSignalled) {
  static std::uint32_t words[12];
  static std::uint64_t signal;
  const std::array<std::uint32_t, 4> sent = {1, 2, 3, 4};
  shmem_iput32(words, sent.data(), 3, 2, 2, next());
  shmem_fence();
  shmem_put128_signal(words + 8, sent.data(), 1, &signal, 7, SHMEM_SIGNAL_ADD, next());
  EXPECT_EQ(shmem_signal_wait_until(&signal, SHMEM_CMP_GT, 0), 7U);
  EXPECT_EQ(shmem_signal_fetch(&signal), 7U);
  EXPECT_EQ(std::vector(words, words + 12), (std::vector<std::uint32_t>{1, 0, 0, 3, 0, 0, 0, 0, 1, 2, 3, 4}));
  std::array<std::size_t, 12> indices{};
  EXPECT_EQ(shmem_test_some(words, 12, indices.data(), nullptr, SHMEM_CMP_EQ, 3U), 2U);
  EXPECT_EQ(indices[1], 10U);
}

TEST(Collectives, AnExchangeTooLargeForTheCaches) {
  if (shmem_team_n_pes(SHMEM_TEAM_SHARED) != pes()) GTEST_SKIP() << "it is about copies between mapped heaps";
  const std::size_t part = (std::size_t{8} << 20) / pes() + 3;
  auto* const from = static_cast<char*>(shmem_malloc(pes() * part));
  auto* const to = static_cast<char*>(shmem_calloc(pes() * part + 1, 1));
  std::string wanted;
  for (int pe = 0; pe < pes(); ++pe) {
    std::memset(from + pe * part, 1 + me() * pes() + pe, part);
    wanted.append(part, static_cast<char>(1 + pe * pes() + me()));
  }
  shmem_alltoallmem(SHMEM_TEAM_WORLD, to, from, part);
  EXPECT_TRUE(wanted == to);
  shmem_free(to);
  shmem_free(from);
}

TEST(Teams, AContextNumbersPesAsItsTeamDoes) {
  static int author = -1;
  shmem_team_t backwards = SHMEM_TEAM_INVALID;
  const shmem_team_config_t wanted{144};
  ASSERT_EQ(
      shmem_team_split_strided(SHMEM_TEAM_WORLD, pes() - 1, -1, pes(), &wanted, SHMEM_TEAM_NUM_CONTEXTS, &backwards),
      0);
  EXPECT_EQ(shmem_team_translate_pe(backwards, 0, SHMEM_TEAM_WORLD), pes() - 1);
  shmem_team_config_t kept{};
  shmem_team_get_config(backwards, SHMEM_TEAM_NUM_CONTEXTS, &kept);
  EXPECT_EQ(kept.num_contexts, 144);

  std::vector<shmem_ctx_t> contexts(1000);
  for (shmem_ctx_t& context : contexts) ASSERT_EQ(shmem_team_create_ctx(backwards, 0, &context), 0);
  shmem_p(contexts.back(), &author, me(), me());
  for (shmem_ctx_t context : contexts) shmem_ctx_destroy(context);
  shmem_sync(backwards);
  EXPECT_EQ(author, pes() - 1 - me());
  shmem_team_destroy(backwards);

  EXPECT_NE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes() + 1, nullptr, 0, &backwards), 0);
  EXPECT_EQ(backwards, SHMEM_TEAM_INVALID);
  EXPECT_EQ(shmem_team_my_pe(backwards), -1);
}

TEST(Collectives, OnActiveSetsThatOverlap) {
  static std::int64_t mine;
  static std::int64_t gathered[kMostPes];
  static std::int64_t told;
  static double work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
  mine = me() + 1;
  for (int first = 0; first <= me(); ++first) {
    const int size = pes() - first;
    told = 0;
    shmem_fcollect64(gathered, &mine, 1, first, 0, size, sync_words);
    EXPECT_EQ(gathered[size - 1], pes());
    shmem_broadcast64(&told, &mine, 1, 0, first, 0, size, sync_words);
    EXPECT_EQ(told, me() == first ? 0 : first + 1) << "on an active set, the root's destination stays as it is";
  }
  static double sum;
  sum = 0.5;
  const int peers = (pes() - me() % 2 + 1) / 2;
  shmem_double_sum_to_all(&sum, &sum, 1, me() % 2, 1, peers, work, sync_words);
  EXPECT_EQ(sum, 0.5 * peers);
}

TEST(Collectives, OfComplexNumbers) {
  static double _Complex product;
  __imag__ product = 1;
  shmem_complexd_prod_reduce(SHMEM_TEAM_WORLD, &product, &product, 1);
  EXPECT_EQ(__real__ product, (std::array{1, 0, -1, 0}[pes() % 4]));
}

TEST(Locks, Exclude) {
  static long lock;
  static int guarded;
  shmem_set_lock(&lock);
  EXPECT_EQ(shmem_test_lock(&lock), 1);
  shmem_int_p(&guarded, shmem_int_g(&guarded, 0) + 1, 0);
  shmem_clear_lock(&lock);
  shmem_barrier_all();
  EXPECT_EQ(shmem_int_fetch(&guarded, 0), pes());
}

}  // namespace

int main(int argc, char** argv) {
  pthread_atfork(nullptr, nullptr, [] { ++generation; });
  shmem_init();
  if (me() != 0) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  const int status = pes() <= kMostPes ? RUN_ALL_TESTS() : 1;
  shmem_finalize();
  return status;
}
