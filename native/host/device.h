#pragma once

#include <juce_audio_devices/juce_audio_devices.h>

namespace sidechain {

struct Device {
  std::unique_ptr<juce::AudioIODeviceType> driver;
  std::unique_ptr<juce::AudioIODevice> output;
};

// Message thread. A running JACK server's loudspeakers, or else the system's default output; open but not started.
// Throws with the reason when there is neither.
Device openDevice();

}  // namespace sidechain
