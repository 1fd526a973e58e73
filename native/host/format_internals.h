#pragma once

#include <memory>

namespace juce {
class AudioPluginInstance;
}

namespace sidechain {

// A plugin's parameters as its own format has them, by JUCE's index. JUCE's common interface hides VST3's flags,
// answers from a cache that misses the plugin's own changes, and squeezes LV2 port values through 0 to 1.
class ParameterAccess {
 public:
  static std::unique_ptr<ParameterAccess> of(juce::AudioPluginInstance&);
  virtual ~ParameterAccess() = default;

  virtual float get(int index) const = 0;        // message thread
  virtual void set(int index, float value) = 0;  // any thread
  virtual bool isControl(int index) const = 0;   // message thread; false for meters, hidden entries, program changes

  // Any thread. What `set` takes for the value from 0 to 1 that JUCE has just announced.
  virtual float announced(int /*index*/, float normalized) const { return normalized; }
  // Message thread. Takes in the changes that the plugin made on the audio thread, without waiting for JUCE's timer.
  virtual void collect() {}
  // Message thread. The parameter that a MIDI controller (128: pressure, 129: bend) moves, or -1.
  virtual int movedBy(int /*channel*/, int /*controller*/) const { return -1; }
};

// Message thread. Activates a new LV2 instance as it is; false for any other format. JUCE's own way is to make it
// again first, and plugins that were never activated crash as they are destroyed.
bool activateNewLv2(juce::AudioPluginInstance&);

}  // namespace sidechain
