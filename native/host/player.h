#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plugin.h"
#include "sequencer.h"

namespace sidechain {

struct ChainLink {
  Plugin* plugin = nullptr;  // prepared at the device's rate
  Plugin* twin = nullptr;    // a second copy of a mono effect, for the right channel; its parameters follow the first's
  bool takesMidi = false;
  bool bypassed = false;  // it still runs, so that it misses no note's end
};

// Plays phrases through a chain of plugins on the audio device, which it holds while it exists.
// Any thread may call it, one at a time.
class Player {
 public:
  Player();  // throws the reason when no device opens
  ~Player();

  std::string deviceName() const;
  double sampleRate() const;
  int blockFrames() const;

  // Fades out, changes the chain and fades in. Its plugins must outlive their place in it.
  void setChain(const std::vector<ChainLink>&);
  void play(std::shared_ptr<Phrase>);
  void awaitBlock();  // one that begins after this call

  // Fades the output to silence. That ends by itself once the chain has fallen silent too.
  void setMuted(bool);
  bool isMuted() const;

  bool hasStopped() const;  // the device is gone, no longer asks for audio, or changed its rate
  double silentSeconds() const;
  int dropouts() const;  // as the driver counts them

 private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

}  // namespace sidechain
