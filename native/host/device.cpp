#include "device.h"

namespace sidechain {

using Driver = juce::AudioIODeviceType;

static Driver* systemDriver() {
#if JUCE_MAC
  return Driver::createAudioIODeviceType_CoreAudio();
#elif JUCE_WINDOWS
  return Driver::createAudioIODeviceType_WASAPI(juce::WASAPIDeviceMode::shared);
#else
  return Driver::createAudioIODeviceType_ALSA();
#endif
}

// A device that has a rate keeps it: other programs may be using it.
static double rateFor(juce::AudioIODevice& device) {
  const auto rates = device.getAvailableSampleRates();
  for (const double rate : {device.getCurrentSampleRate(), 48000.0, 44100.0})
    if (rates.contains(rate)) return rate;
  return rates.getLast();
}

// Gives the reason for a failure.
static juce::String open(Device& device, const juce::String& name) {
  device.output.reset(device.driver->createDevice(name, {}));
  if (device.output == nullptr) return "the system has no audio output that opens";
  juce::BigInteger channels;
  channels.setRange(0, std::min(2, device.output->getOutputChannelNames().size()), true);
  if (channels.isZero()) return name + " is in use or has no outputs";
  const auto error = device.output->open({}, channels, rateFor(*device.output), device.output->getDefaultBufferSize());
  return error.isEmpty() ? error : name + ": " + error.trimCharactersAtEnd(". \n");
}

Device openDevice() {
  // JUCE asks JACK not to start a server. PipeWire's JACK has no "system", and its default output is ALSA's.
  if (Device jack{std::unique_ptr<Driver>(Driver::createAudioIODeviceType_JACK()), nullptr}; jack.driver != nullptr) {
    jack.driver->scanForDevices();
    if (jack.driver->getDeviceNames().contains("system") && open(jack, "system").isEmpty()) return jack;
  }

  Device device{std::unique_ptr<Driver>(systemDriver()), nullptr};
  device.driver->scanForDevices();
  const auto error = open(device, device.driver->getDeviceNames()[device.driver->getDefaultDeviceIndex(false)]);
  if (error.isNotEmpty()) throw std::runtime_error(error.toStdString());
  return device;
}

}  // namespace sidechain
