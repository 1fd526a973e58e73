#include "player.h"

#include <mutex>
#include <thread>

#include "device.h"
#include "plugin_impl.h"

namespace sidechain {

static const std::string theDevice = "The audio device";
constexpr int widestBus = 16;
constexpr double fadeSeconds = 0.005;
constexpr double unmuteAfterSeconds = 5;  // of the chain's own silence; longer than the gap between echoes
constexpr float audible = 1e-4f;
constexpr juce::uint32 stoppedAfterMs = 3000;

static Channels rightOf(Channels sound) { return sound.count > 1 ? Channels{sound.data + sound.stride, 1, 0} : sound; }

static void attach(const ChainLink& link, Stream* streamOrNull) {
  link.plugin->impl->stream = streamOrNull;
  if (link.twin == nullptr) return;
  link.twin->impl->stream = streamOrNull;
  link.plugin->impl->twin = streamOrNull != nullptr ? link.twin->impl.get() : nullptr;
}

struct Player::Impl final : juce::AudioIODeviceCallback, Stream {
  Device device = openDevice();
  const double sampleRate = device.output->getCurrentSampleRate();
  const int fadeFrames = juce::roundToInt(fadeSeconds * sampleRate);
  Sequencer sequencer;
  std::vector<ChainLink> chain;
  juce::AudioBuffer<float> buffers[2]{{1, widestBus * Plugin::blockFrames}, {1, widestBus * Plugin::blockFrames}};
  float mono[Plugin::blockFrames]{};

  std::mutex running;  // held by whoever runs the chain; the audio thread only ever tries for it
  int pauses = 0;
  std::atomic<bool> pausing{false}, muted{false}, inCallback{false}, rateChanged{false};
  std::atomic<int> level{0};  // from 0 to fadeFrames
  std::atomic<std::uint64_t> blocksBegun{0}, blocksDone{0};
  std::atomic<std::int64_t> silentFrames{0}, chainSilentFrames{0};
  std::atomic<juce::uint32> lastCallbackMs{juce::Time::getMillisecondCounter()};

  bool hasStopped() const {
    const auto last = lastCallbackMs.load();
    if (rateChanged || !device.output->isOpen()) return true;
    return !inCallback && juce::Time::getMillisecondCounter() - last > stoppedAfterMs;
  }

  // False if the device stopped first.
  template <typename Condition>
  bool waitUntil(Condition met) const {
    for (; !met(); std::this_thread::sleep_for(std::chrono::microseconds(200)))
      if (hasStopped()) return false;
    return true;
  }

  std::uint64_t nextBlock() const override { return blocksBegun + 1; }

  void await(std::uint64_t block) override {
    if (pauses == 0 && waitUntil([&] { return blocksDone >= block; })) return;
    const Pause paused(this);
    if (blocksDone < block) run(nullptr, 0, Plugin::blockFrames, true);
  }

  void pause() override {
    if (pauses++ > 0) return;
    pausing = true;
    for (;; running.unlock()) {
      const bool faded = waitUntil([&] { return level == 0; });
      running.lock();
      if (!faded || level == 0) return;  // or else a block under way was fading in
    }
  }

  void resume() override {
    if (--pauses > 0) return;
    pausing = false;
    running.unlock();
  }

  void audioDeviceAboutToStart(juce::AudioIODevice* output) override {
    rateChanged = output->getCurrentSampleRate() != sampleRate;
  }

  void audioDeviceStopped() override {}

  void audioDeviceIOCallbackWithContext(const float* const*, int, float* const* outputs, int channels, int frames,
                                        const juce::AudioIODeviceCallbackContext&) override {
    inCallback = true;
    for (int c = 0; c < channels; ++c) juce::FloatVectorOperations::clear(outputs[c], frames);
    if (const std::unique_lock lock(running, std::try_to_lock); lock.owns_lock())
      if (const bool fadesOut = pausing; !rateChanged && (!fadesOut || level > 0))
        run(outputs, std::min(channels, 2), frames, fadesOut);
    lastCallbackMs = juce::Time::getMillisecondCounter();
    inCallback = false;
  }

  void run(float* const* outputs, int channels, int frames, bool fadesOut) {
    ++blocksBegun;
    for (int start = 0; start < frames; start += Plugin::blockFrames) {
      const int length = std::min(Plugin::blockFrames, frames - start);
      const Channels sound = runChain(length, sequencer.beginBlock(length));
      const float* const sides[2]{sound.data, rightOf(sound).data};
      const bool silenced = muted;
      float peak = 0;
      int gain = level;
      for (int i = 0; i < length; ++i) {
        // A pause fades out as late as it can, so that a short one is only a dip.
        const bool down = silenced || (fadesOut && frames - start - i <= fadeFrames);
        gain = std::clamp(gain + (down ? -1 : 1), 0, fadeFrames);
        float pair[2];
        for (int c = 0; c < 2; ++c) {
          const float sample = sound.count > 0 && std::isfinite(sides[c][i]) ? sides[c][i] : 0;
          peak = std::max(peak, std::abs(sample));
          pair[c] = std::clamp(sample, -1.f, 1.f) * static_cast<float>(gain) / static_cast<float>(fadeFrames);
        }
        for (int c = 0; c < channels; ++c) outputs[c][start + i] = channels == 1 ? (pair[0] + pair[1]) / 2 : pair[c];
      }
      level = gain;
      chainSilentFrames = peak < audible ? chainSilentFrames + length : 0;
      silentFrames = peak < audible || silenced ? silentFrames + length : 0;
      if (silenced && static_cast<double>(chainSilentFrames) > unmuteAfterSeconds * sampleRate) muted = false;
      sequencer.endBlock(length, peak);
    }
    ++blocksDone;
  }

  Channels runChain(int frames, const Sequencer::Block& block) {
    Channels sound;
    int spare = 0;
    for (const auto& link : chain) {
      const auto process = [&](Plugin& plugin, Channels from, Channels to) {
        plugin.process(from, {}, to, frames, block.transport, block.events, link.takesMidi ? block.eventCount : 0);
      };
      const auto& buses = *link.plugin->impl;
      const int channels = link.twin != nullptr ? 2 : std::min(buses.mainOutputs, widestBus);
      const Channels output{buffers[spare].getWritePointer(0), channels, Plugin::blockFrames};
      const bool mixesDown = buses.mainInputs == 1 && link.twin == nullptr;
      process(*link.plugin, mixesDown ? mixedToMono(sound, frames) : sound, output);
      if (link.twin != nullptr) process(*link.twin, rightOf(sound), rightOf(output));
      if (link.bypassed || output.count == 0) continue;
      sound = output;
      spare = 1 - spare;
    }
    return sound;
  }

  Channels mixedToMono(Channels sound, int frames) {
    if (sound.count < 2) return sound;
    juce::FloatVectorOperations::clear(mono, frames);
    for (int c = 0; c < sound.count; ++c)
      juce::FloatVectorOperations::addWithMultiply(mono, sound.data + c * sound.stride, 1.f / sound.count, frames);
    return {mono, 1, 0};
  }
};

Player::Player() {
  onMessageThread([&] {
    const PluginCall watched(theDevice, "opening");
    impl = std::make_unique<Impl>();
    impl->device.output->start(impl.get());
  });
}

Player::~Player() {
  setChain({});
  onMessageThread([&] {
    const PluginCall watched(theDevice, "closing");
    impl->device.output->stop();
    impl.reset();
  });
}

std::string Player::deviceName() const {
  return (impl->device.output->getTypeName() + ": " + impl->device.output->getName()).toStdString();
}

double Player::sampleRate() const { return impl->sampleRate; }

int Player::blockFrames() const {
  int frames = 0;
  onMessageThread([&] { frames = impl->device.output->getCurrentBufferSizeSamples(); });
  return frames;
}

void Player::setChain(const std::vector<ChainLink>& chain) {
  onMessageThread([&] {
    for (const auto& link : impl->chain) link.plugin->impl->catchUp();
    const Stream::Pause paused(impl.get());
    for (const auto& link : impl->chain) attach(link, nullptr);
    impl->chain = chain;
    for (const auto& link : impl->chain) attach(link, impl.get());
  });
}

void Player::play(std::shared_ptr<Phrase> phrase) {
  onMessageThread([&] {
    impl->waitUntil([&] { return impl->muted || impl->level == impl->fadeFrames; });  // or its attack would fade in
    impl->sequencer.add(std::move(phrase));
    impl->silentFrames = 0;
  });
}

void Player::awaitBlock() {
  onMessageThread([&] { impl->await(impl->nextBlock()); });
}

void Player::setMuted(bool muted) {
  impl->chainSilentFrames = 0;
  impl->muted = muted;
}

bool Player::isMuted() const { return impl->muted; }
bool Player::hasStopped() const { return impl->hasStopped(); }
double Player::silentSeconds() const { return static_cast<double>(impl->silentFrames) / impl->sampleRate; }
int Player::dropouts() const { return std::max(0, impl->device.output->getXRunCount()); }

}  // namespace sidechain
