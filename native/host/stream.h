#pragma once

#include <cstdint>

namespace sidechain {

// What a plugin needs of the audio stream that runs it. The audio thread never waits; its callers do.
class Stream {
 public:
  // Any thread. The number of the first block that has not begun.
  virtual std::uint64_t nextBlock() const = 0;

  // Message thread. Returns when that block is done. If the device has stopped, runs it unheard.
  virtual void await(std::uint64_t block) = 0;

  // Message thread. While one exists the stream has faded to silence, calls no plugin, and its clock stands still.
  class Pause {
   public:
    explicit Pause(Stream* streamOrNull) : stream(streamOrNull) {
      if (stream != nullptr) stream->pause();
    }
    ~Pause() {
      if (stream != nullptr) stream->resume();
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Stream* const stream;
  };

 protected:
  ~Stream() = default;
  virtual void pause() = 0;
  virtual void resume() = 0;
};

}  // namespace sidechain
