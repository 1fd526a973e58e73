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
};

}  // namespace sidechain
