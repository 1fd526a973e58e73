// What the files that implement Plugin share. Nothing outside this folder sees JUCE.
#pragma once

#include <juce_audio_processors/juce_audio_processors.h>

#include <atomic>
#include <unordered_set>

#include "format_internals.h"
#include "message_thread.h"
#include "plugin.h"
#include "stream.h"
#include "watchdog.h"

namespace sidechain {

// Message thread. Throws with the format's own reason.
std::unique_ptr<juce::AudioPluginInstance> createInstance(const Description&, double sampleRate, int blockFrames);

inline juce::String fromUtf8(const std::string& text) { return juce::String::fromUTF8(text.c_str()); }

struct Plugin::Impl final : juce::AudioPlayHead, juce::AudioProcessorListener {
  std::string name;
  std::unique_ptr<juce::AudioPluginInstance> instance;
  std::unique_ptr<ParameterAccess> access;
  std::atomic<int> revision{0};

  Transport transport;
  double sampleRate = 0;
  int mainInputs = 0, inputs = 0, mainOutputs = 0;
  juce::AudioBuffer<float> buffer;
  juce::MidiBuffer midi;

  std::atomic<Stream*> stream{nullptr};         // while it is in a Player's chain
  std::atomic<std::uint64_t> settlingBlock{0};  // the stream's block that takes in the last edit; 0 when none is due
  std::unordered_set<int> settlingParameters;
  std::atomic<Impl*> twin{nullptr};

  // Message thread. Waits until the stream has settled the last edit.
  void catchUp() {
    if (stream == nullptr) return;
    if (const auto block = settlingBlock.exchange(0)) stream.load()->await(block);
    settlingParameters.clear();
    access->collect();
  }

  // Runs one watched call into the plugin on the message thread.
  void call(const char* activity, const std::function<void()>& work) {
    onMessageThread([&] {
      const PluginCall watched(name, activity);
      work();
    });
  }

  // For a call that must see every edit.
  void callSettled(const char* activity, const std::function<void()>& work) {
    onMessageThread([&] {
      catchUp();
      call(activity, work);
    });
  }

  // For a call that must not run beside a block, or that could make one wait.
  void callPaused(const char* activity, const std::function<void()>& work) {
    onMessageThread([&] {
      catchUp();
      const Stream::Pause paused(stream);
      call(activity, work);
    });
  }

  juce::Optional<PositionInfo> getPosition() const override;
  void audioProcessorParameterChanged(juce::AudioProcessor*, int index, float value) override {
    if (Impl* follower = twin) follower->access->set(index, access->announced(index, value));
  }
  void audioProcessorChanged(juce::AudioProcessor*, const ChangeDetails&) override { ++revision; }
};

}  // namespace sidechain
