#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats.h"

namespace sidechain {

struct Parameter {
  int index = 0;
  std::string id, label, group;
  int steps = 0;  // 0 when continuous
  float defaultValue = 0;
  bool automatable = false;
};

struct Layout {
  int mainInputs = 0, sidechainInputs = 0, outputs = 0;
};

struct Transport {
  std::int64_t frame = 0;
  double tempoBpm = 120;
  bool playing = false;
};

// A MIDI message of up to three bytes when `parameter` is negative, and else a parameter's new value.
struct Event {
  std::int64_t frame;  // on the transport's timeline
  std::int32_t parameter;
  float value;
  std::uint8_t midi[4];
};

// Channels by frames; channel c starts at data + c * stride. A bus with more channels than these repeats them.
struct Channels {
  float* data = nullptr;
  int count = 0;
  std::ptrdiff_t stride = 0;
};

// One loaded plugin. Any thread may call it, one at a time; all but processing runs on the message thread.
// Failures throw std::runtime_error with a message for the user.
class Plugin {
 public:
  static constexpr int blockFrames = 512;

  Plugin(const Description&, double sampleRate);
  ~Plugin();

  bool acceptsMidi() const;
  int revision() const;  // rises when the plugin says that its labels, program or hidden state changed

  // Values run from 0 to 1, except that an LV2 port has its own.
  std::vector<Parameter> controls() const;
  std::string text(int index, float value) const;
  std::string unitLabel(int index) const;
  void getValues(const int* indices, float* values, int count) const;
  void setValues(const int* indices, const float* values, int count);  // the next block takes them in
  int movedBy(int channel, int controller) const;  // the index that a MIDI controller moves, or -1

  // Lets the plugin take in what was set, with so many frames of silence on the calling thread. In a Player's chain it
  // returns at once: the device's next block does that, and the next read of a value or the state waits for it.
  void settle(int frames);

  std::string state() const;
  void setState(const std::string&);
  std::string vst3Preset() const;
  bool setVst3Preset(const std::string&);
  std::vector<std::string> programs() const;
  void setProgram(int index);

  // Asks for `channels` on the main buses (0: the plugin's choice) and a sidechain, and gives what was agreed.
  // The last `trailingSidechain` inputs are a sidechain, even on the main bus, where some LV2 plugins have it.
  Layout negotiate(int channels, int sidechainChannels, int trailingSidechain);
  void prepare(double sampleRate, bool offline);  // the first time, at the rate that it was loaded with
  void setOffline(bool);  // enough for LV2; other formats learn of it as they are prepared
  int latencyFrames() const;
  double tailSeconds() const;

  // After `prepare`, on the calling thread, and not in a Player's chain. `events` are in order and fall within these
  // frames; `output` may be empty.
  void process(Channels input, Channels sidechain, Channels output, int frames, Transport, const Event* events,
               int eventCount);

  struct Impl;
  const std::unique_ptr<Impl> impl;
};

}  // namespace sidechain
