#include "lv2_worker.h"

// JUCE defines its VST3 and LV2 instance classes in this source file alone, so they are visible only after it.
#include <juce_audio_processors/juce_audio_processors.cpp>

#include "format_internals.h"

namespace sidechain {

namespace Vst = Steinberg::Vst;

#if JUCE_VERSION >= 0x8000B
using Vst3Instance = juce::VST3PluginInstanceHeadless;
using Lv2Instance = juce::lv2_host::LV2AudioPluginInstanceHeadless;
#else
using Vst3Instance = juce::VST3PluginInstance;
using Lv2Instance = juce::lv2_host::LV2AudioPluginInstance;
#endif

// An explicit instantiation may name a private member.
Vst::IEditController* controllerOf(Vst3Instance&);
Vst::IMidiMapping* midiMappingOf(Vst3Instance&);
void flushToController(Vst3Instance&);
template <auto controller, auto midiMapping, auto dispatcher>
struct Members {
  friend Vst::IEditController* controllerOf(Vst3Instance& instance) { return (instance.*controller).operator->(); }
  friend Vst::IMidiMapping* midiMappingOf(Vst3Instance& instance) { return (instance.*midiMapping).operator->(); }
  friend void flushToController(Vst3Instance& instance) { (instance.*dispatcher).flush(); }
};
template struct Members<&Vst3Instance::editController, &Vst3Instance::midiMapping, &Vst3Instance::parameterDispatcher>;

void activate(Lv2Instance&);
template <auto member>
struct Lv2Members {
  friend void activate(Lv2Instance& instance) { (instance.*member)(); }
};
template struct Lv2Members<&Lv2Instance::activate>;

bool activateNewLv2(juce::AudioPluginInstance& instance) {
  auto* lv2 = dynamic_cast<Lv2Instance*>(&instance);
  if (lv2 != nullptr) activate(*lv2);
  return lv2 != nullptr;
}

class CommonAccess : public ParameterAccess {
 public:
  explicit CommonAccess(juce::AudioPluginInstance& instance) : parameters(instance.getParameters()) {}
  float get(int index) const override { return parameters[index]->getValue(); }
  void set(int index, float value) override { parameters[index]->setValueNotifyingHost(value); }
  bool isControl(int index) const override { return parameters[index]->getCategory() >> 16 != meterCategories; }

 protected:
  static constexpr int meterCategories = juce::AudioProcessorParameter::inputMeter >> 16;
  const juce::Array<juce::AudioProcessorParameter*>& parameters;
};

class Vst3Access final : public CommonAccess {
 public:
  explicit Vst3Access(Vst3Instance& vst3) : CommonAccess(vst3), instance(vst3), controller(*controllerOf(vst3)) {}

  float get(int index) const override { return static_cast<float>(controller.getParamNormalized(idAt(index))); }

  void set(int index, float value) override {
    // JUCE 8 does not tell the processor of a value that its cache holds already.
    if (parameters[index]->getValue() == value)
      parameters[index]->setValue(std::nextafter(value, value < 0.5f ? 1.f : 0.f));
    CommonAccess::set(index, value);
  }

  bool isControl(int index) const override {
    if (flags.empty()) readFlags();
    constexpr int hidden = 1 << 4;  // kIsHidden, which older SDKs lack
    constexpr int notControls = Vst::ParameterInfo::kIsReadOnly | Vst::ParameterInfo::kIsProgramChange | hidden;
    return (flags[idAt(index)] & notControls) == 0;
  }

  void collect() override { flushToController(instance); }

  int movedBy(int channel, int number) const override {
    auto* mapping = midiMappingOf(instance);
    Vst::ParamID id = 0;
    if (mapping == nullptr || mapping->getMidiControllerAssignment(0, channel, number, id) != Steinberg::kResultOk)
      return -1;
    const auto* parameter = instance.getParameterForID(id);
    return parameter == nullptr ? -1 : parameter->getParameterIndex();
  }

 private:
  Vst::ParamID idAt(int index) const {
    return static_cast<Vst3Instance::VST3Parameter*>(parameters[index])->getParamID();
  }

  void readFlags() const {
    for (int i = 0; i < controller.getParameterCount(); ++i)
      if (Vst::ParameterInfo info{}; controller.getParameterInfo(i, info) == Steinberg::kResultOk)
        flags[info.id] = info.flags;
  }

  Vst3Instance& instance;
  Vst::IEditController& controller;
  mutable std::unordered_map<Vst::ParamID, int> flags;
};

class Lv2Access final : public CommonAccess {
 public:
  using CommonAccess::CommonAccess;
  float get(int index) const override { return port(index).getDenormalisedValue(); }
  void set(int index, float value) override { port(index).setDenormalisedValue(value); }
  float announced(int index, float) const override { return get(index); }

 private:
  juce::lv2_host::LV2Parameter& port(int index) const {
    return *static_cast<juce::lv2_host::LV2Parameter*>(parameters[index]);
  }
};

std::unique_ptr<ParameterAccess> ParameterAccess::of(juce::AudioPluginInstance& instance) {
  if (auto* vst3 = dynamic_cast<Vst3Instance*>(&instance)) return std::make_unique<Vst3Access>(*vst3);
  if (dynamic_cast<Lv2Instance*>(&instance)) return std::make_unique<Lv2Access>(instance);
  return std::make_unique<CommonAccess>(instance);
}

}  // namespace sidechain
