#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "plugin.h"

namespace sidechain {

// MIDI to play. At its end, or when released, it lets go of the keys and pedals that it still holds.
class Phrase {
 public:
  // `events` are in order, and those before frame 0 set it up. A tempo of 0 leaves the transport alone.
  Phrase(const Event* events, int count, std::int64_t endFrame, double tempoBpm);

  // Any thread.
  void release() { released = true; }
  bool isFinished() const { return finished; }
  std::int64_t framesPlayed() const { return position; }
  float peak() const { return loudest; }  // of all that sounded meanwhile

 private:
  friend class Sequencer;
  static constexpr int keyCount = 16 * 128;

  const std::vector<Event> events;
  const std::int64_t endFrame;
  const double tempoBpm;
  std::atomic<bool> released{false}, finished{false};
  std::atomic<std::int64_t> position;
  std::atomic<float> loudest{0};

  std::size_t next = 0;
  bool ended = false;
  std::array<int, keyCount> keysDown{};
  std::array<bool, keyCount> pedalsDown{};
};

// Merges phrases into one stream of MIDI. A key that several hold sounds until the last lets go.
class Sequencer {
 public:
  static constexpr std::size_t maxPhrases = 256;
  static constexpr std::size_t maxEventsPerBlock = 400;  // more wait for the next

  struct Block {
    Transport transport;
    const Event* events;
    int eventCount;
  };

  Sequencer();

  // Message thread. Throws when `maxPhrases` are playing.
  void add(std::shared_ptr<Phrase>);

  // Audio thread; neither locks nor allocates. `endBlock` follows when the block has been processed.
  Block beginBlock(int frames);
  void endBlock(int frames, float peak);

 private:
  void admitPhrases();
  void perform(Phrase&, const Event&, std::int64_t frame);
  bool letGo(Phrase&, std::int64_t frame);
  void emit(std::int64_t frame, int status, int first, int second);
  bool isFull() const { return block.size() + 2 > maxEventsPerBlock; }

  std::vector<std::shared_ptr<Phrase>> owned;
  std::array<Phrase*, maxPhrases> arriving{};
  std::atomic<std::size_t> added{0};
  std::size_t admitted = 0;

  std::vector<Phrase*> playing;
  std::array<int, Phrase::keyCount> keysDown{};
  std::vector<Event> block;
  Transport transport;
};

}  // namespace sidechain
