#pragma once

// Kernels that each lean on one release, acquire or sync of the library, with no other to make up for it. They are
// right on any GPU, and under RAILYARD_CHAOS they fail without it.

#include "runtime/pe/kernels.hpp"

namespace railyard::on_pe {

inline constexpr unsigned kOrderThreads = 70;
inline constexpr std::size_t kOrderWords = 2 * kOrderThreads;  // so many that a NIC reads a put's source where it lies

/// Symmetric. In each round a PE sends `data` to the next, which checks it.
struct Rounds {
  Word source[kOrderWords];
  Word data[kOrderWords];
  Word sent;
  Word checked;
  Word errors;
};

/// How a block sends. With the first two nothing keeps the flag behind the data, which is a bug.
enum class Send { unordered_words, unordered_put, fence, quiet, signal, strided };

void launch_sends(Rounds* memory, Send how, Word rounds);

/// What a thread calls between seeing a flag and loading the data behind it.
enum class Admit { wait_until, test, wait_any, lock, try_lock, quiet };

/// `locks` has a word for each PE.
void launch_admissions(Rounds* memory, Word* locks, Admit how, Word rounds);

/// How a block fetches what the previous PE has announced.
enum class Fetch { get, get_nbi, strided, into_shared, after_sync };

void launch_fetches(Rounds* memory, Fetch how, Word rounds);

/// One thread gets words that hold 1, 2, 3 and so on from the next PE, one by one, into memory outside the heap.
void launch_many_gets(const Word* counting, std::size_t count, Word* errors);

/// Puts runs of words whose bytes are all alike to the next PE, which polls them. Each array has 5 words.
void launch_whole_words(Word* words, std::uint32_t* halves, Word* errors);

/// Two blocks take turns at being the PE's one caller of barrier().
void launch_alternating_barriers(Word* turn, Word rounds);

/// Two lanes wait in one function, called from two branches. The first waits for words[0], the second for the first.
void launch_waiting_branches(Word* words);

/// Each lane of a wavefront adds 1 to `guarded` on PE 0 under the lock. Unless they take turns, that is a bug.
void launch_locking_lanes(Word* lock, Word* guarded, unsigned lanes, bool take_turns);

}  // namespace railyard::on_pe
