#include "plugin_impl.h"

namespace sidechain {

static juce::AudioChannelSet layoutOf(int channels) {
  const auto named = juce::AudioChannelSet::namedChannelSet(channels);
  return named.isDisabled() ? juce::AudioChannelSet::discreteChannels(channels) : named;
}

static void askForMainChannels(juce::AudioPluginInstance& instance, int channels) {
  auto wanted = instance.getBusesLayout();
  if (wanted.inputBuses.isEmpty() || wanted.outputBuses.isEmpty() || wanted.getMainInputChannels() == channels) return;
  // A plugin that makes more channels than it takes, such as an upmixer, keeps its outputs.
  if (wanted.getMainOutputChannels() <= std::max(channels, wanted.getMainInputChannels()))
    wanted.outputBuses.set(0, layoutOf(channels));
  wanted.inputBuses.set(0, layoutOf(channels));
  instance.setBusesLayout(wanted);
}

Layout Plugin::negotiate(int channels, int sidechainChannels, int trailingSidechain) {
  Layout layout;
  impl->call("arranging its buses", [&] {
    auto& instance = *impl->instance;
    if (auto* output = instance.getBus(false, 0)) output->enable();
    if (channels > 0) askForMainChannels(instance, channels);
    auto* sidechain = instance.getBus(true, 1);
    if (sidechain != nullptr && sidechainChannels > 0 && !sidechain->setCurrentLayout(layoutOf(sidechainChannels)))
      sidechain->enable();

    impl->inputs = instance.getTotalNumInputChannels();
    impl->mainInputs = std::clamp(impl->inputs - trailingSidechain, 0, instance.getMainBusNumInputChannels());
    impl->mainOutputs = instance.getMainBusNumOutputChannels();
    layout = {impl->mainInputs, impl->inputs - impl->mainInputs, impl->mainOutputs};
  });
  return layout;
}

void Plugin::prepare(double sampleRate, bool offline) {
  impl->callPaused("preparing to play", [&] {
    auto& instance = *impl->instance;
    instance.releaseResources();
    instance.setNonRealtime(offline);
    instance.setRateAndBufferSizeDetails(sampleRate, blockFrames);
    const bool isFirst = impl->sampleRate == 0;
    if (!isFirst || !activateNewLv2(instance)) instance.prepareToPlay(sampleRate, blockFrames);
    instance.setNonRealtime(offline);  // preparing an LV2 plugin makes it anew
    impl->sampleRate = sampleRate;
    // Room to spare, for plugins that enable a bus by themselves or write a little past the block.
    const int channels = std::max(instance.getTotalNumInputChannels(), instance.getTotalNumOutputChannels());
    impl->buffer.setSize(channels + 8, blockFrames + 64);
    impl->buffer.clear();
    impl->midi.ensureSize(4096);
  });
}

void Plugin::setOffline(bool offline) {
  impl->call("preparing to play", [&] { impl->instance->setNonRealtime(offline); });
}

void Plugin::settle(int frames) {
  if (const Stream* stream = impl->stream)
    impl->settlingBlock = stream->nextBlock();
  else
    process({}, {}, {}, frames, {}, nullptr, 0);
}

int Plugin::latencyFrames() const {
  int frames = 0;
  impl->call("giving its latency", [&] { frames = impl->instance->getLatencySamples(); });
  return std::max(0, frames);
}

double Plugin::tailSeconds() const {
  double seconds = 0;
  impl->call("giving its tail", [&] { seconds = impl->instance->getTailLengthSeconds(); });
  return seconds;
}

juce::Optional<juce::AudioPlayHead::PositionInfo> Plugin::Impl::getPosition() const {
  const auto frame = std::max<std::int64_t>(0, transport.frame);
  const double seconds = static_cast<double>(frame) / sampleRate;
  const double beats = seconds * transport.tempoBpm / 60;
  const auto bars = static_cast<std::int64_t>(beats / 4);
  PositionInfo position;
  position.setIsPlaying(transport.playing);
  position.setTimeInSamples(frame);
  position.setTimeInSeconds(seconds);
  position.setBpm(transport.tempoBpm);
  position.setTimeSignature(TimeSignature{4, 4});
  position.setPpqPosition(beats);
  position.setBarCount(bars);
  position.setPpqPositionOfLastBarStart(static_cast<double>(bars * 4));
  return position;
}

// Only notes keep their place within a block: VST3 takes controllers as parameters, which JUCE sets at its start.
static bool needsOwnBlock(const Event& event) { return event.parameter >= 0 || (event.midi[0] & 0xE0) != 0x80; }

static void fill(float* channel, Channels source, int index, int start, int frames) {
  if (source.count == 0)
    juce::FloatVectorOperations::clear(channel, frames);
  else
    juce::FloatVectorOperations::copy(channel, source.data + index % source.count * source.stride + start, frames);
}

void Plugin::process(Channels input, Channels sidechain, Channels output, int frames, Transport transport,
                     const Event* events, int eventCount) {
  const juce::ScopedNoDenormals noDenormals;
  auto& instance = *impl->instance;
  auto* const* channels = impl->buffer.getArrayOfWritePointers();
  const Event* const lastEvent = events + eventCount;

  for (int start = 0, length = 0; start < frames; start += length, transport.frame += length) {
    const PluginCall watched(impl->name, "processing audio");
    const juce::ScopedLock lock(instance.getCallbackLock());
    length = std::min(blockFrames, frames - start);
    for (const Event* event = events; event != lastEvent && event->frame < transport.frame + length; ++event)
      if (event->frame > transport.frame && needsOwnBlock(*event))
        length = static_cast<int>(event->frame - transport.frame);

    impl->midi.clear();
    for (; events != lastEvent && events->frame < transport.frame + length; ++events) {
      if (events->parameter >= 0)
        impl->access->set(events->parameter, events->value);
      else
        impl->midi.addEvent(events->midi, 3,
                            static_cast<int>(std::max<std::int64_t>(0, events->frame - transport.frame)));
    }

    const int used = std::min(impl->buffer.getNumChannels(),
                              std::max(instance.getTotalNumInputChannels(), instance.getTotalNumOutputChannels()));
    for (int c = 0; c < used; ++c) {
      const bool isMain = c < impl->mainInputs;
      fill(channels[c], isMain ? input : c < impl->inputs ? sidechain : Channels{}, isMain ? c : c - impl->mainInputs,
           start, length);
    }

    juce::AudioBuffer<float> block(channels, used, length);
    impl->transport = transport;
    instance.processBlock(block, impl->midi);

    for (int c = 0; c < std::min(output.count, impl->mainOutputs); ++c)
      juce::FloatVectorOperations::copy(output.data + c * output.stride + start, channels[c], length);
  }
}

}  // namespace sidechain
