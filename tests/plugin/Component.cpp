#include "Component.h"

#include <pluginterfaces/base/ibstream.h>
#include <pluginterfaces/vst/ivstaudioprocessor.h>
#include <pluginterfaces/vst/ivsteditcontroller.h>
#include <pluginterfaces/vst/ivstevents.h>
#include <pluginterfaces/vst/ivstparameterchanges.h>
#include <pluginterfaces/vst/ivstprocesscontext.h>
#include <pluginterfaces/vst/ivstunits.h>

#include <atomic>
#include <codecvt>
#include <locale>
#include <thread>

using namespace Steinberg;
using namespace Steinberg::Vst;

namespace {

using Utf16 = std::wstring_convert<std::codecvt_utf8_utf16<char16_t>, char16_t>;

void copyText(const std::string& text, String128 target) { target[Utf16().from_bytes(text).copy(target, 127)] = 0; }

SpeakerArrangement speakers(int channels) {
    return channels == 1 ? SpeakerArr::kMono : channels == 2 ? SpeakerArr::kStereo : SpeakerArr::k70Music;
}

// VST3 delivers controllers as parameters. An RPN's number comes before its value, so that it is applied first.
constexpr std::array<int, 7> controllers{Midi::rpnHigh,    Midi::rpnLow,   Midi::rpnValue, Midi::volume,
                                         Midi::brightness, Midi::pressure, Midi::bend};
constexpr int midiChannels = 16;
constexpr ParamID firstMidiId = 10000;

class Component final : public IComponent, public IAudioProcessor, public IEditController, public IUnitInfo,
                        public IMidiMapping {
public:
    explicit Component(std::unique_ptr<Behaviour> behaviour) : plugin(std::move(behaviour)) {
        for (const auto& param : plugin->params) units.push_back(unitFor(param.group));
        // JUCE answers a request from another thread on its message loop, by asking for the MIDI mapping again.
        plugin->wakeMessageLoop = [this] { std::thread([this] { restart(kMidiCCAssignmentChanged); }).join(); };
    }

    tresult PLUGIN_API queryInterface(const TUID wanted, void** object) override {
        const auto offer = [&](auto* face, const TUID id) {
            if (!FUnknownPrivate::iidEqual(wanted, id)) return false;
            addRef();
            *object = face;
            return true;
        };
        *object = nullptr;
        IComponent* component = this;
        const bool found = offer(component, FUnknown_iid) || offer(component, IPluginBase_iid)
            || offer(component, IComponent_iid) || offer(static_cast<IAudioProcessor*>(this), IAudioProcessor_iid)
            || offer(static_cast<IEditController*>(this), IEditController_iid)
            || offer(static_cast<IUnitInfo*>(this), IUnitInfo_iid)
            || offer(static_cast<IMidiMapping*>(this), IMidiMapping_iid);
        return found ? kResultOk : kNoInterface;
    }
    uint32 PLUGIN_API addRef() override { return ++references; }
    uint32 PLUGIN_API release() override {
        const auto left = --references;
        if (left == 0) delete this;
        return left;
    }

    // Life cycle

    tresult PLUGIN_API initialize(FUnknown*) override { return kResultOk; }
    tresult PLUGIN_API terminate() override {
        onMainThread().terminated();
        return kResultOk;
    }
    tresult PLUGIN_API setComponentHandler(IComponentHandler* newHandler) override {
        handler = newHandler;
        if (handler) onMainThread().loaded();
        return kResultOk;
    }
    tresult PLUGIN_API setupProcessing(ProcessSetup& setup) override {
        onMainThread().sampleRate = setup.sampleRate;
        return kResultOk;
    }
    tresult PLUGIN_API setActive(TBool active) override {
        onMainThread();
        if (active) plugin->activated();
        return kResultOk;
    }
    tresult PLUGIN_API setProcessing(TBool) override { return kResultOk; }
    tresult PLUGIN_API getControllerClassId(TUID) override { return kNotImplemented; }
    tresult PLUGIN_API setIoMode(IoMode) override { return kNotImplemented; }
    IPlugView* PLUGIN_API createView(FIDString) override { return nullptr; }

    // Buses

    int32 PLUGIN_API getBusCount(MediaType type, BusDirection direction) override {
        return type == kAudio ? int32(buses(direction).size()) : direction == kInput && plugin->layout.midi;
    }
    tresult PLUGIN_API getBusInfo(MediaType type, BusDirection direction, int32 index, BusInfo& bus) override {
        if (index < 0 || index >= getBusCount(type, direction)) return kInvalidArgument;
        bus = {type, direction, type == kAudio ? buses(direction)[index] : midiChannels, {}, index ? kAux : kMain,
               index ? 0u : uint32(BusInfo::kDefaultActive)};
        copyText(index ? "Sidechain" : "Main", bus.name);
        return kResultOk;
    }
    tresult PLUGIN_API activateBus(MediaType type, BusDirection direction, int32 index, TBool active) override {
        if (type == kAudio && direction == kInput && index == 1) sidechainActive = active;
        return kResultOk;
    }
    tresult PLUGIN_API setBusArrangements(SpeakerArrangement* inputs, int32 inputCount, SpeakerArrangement* outputs,
                                          int32 outputCount) override {
        const auto fits = [](SpeakerArrangement* asked, int32 count, const std::vector<int>& own) {
            return std::equal(asked, asked + count, own.begin(), own.end(),
                              [](SpeakerArrangement arrangement, int channels) { return arrangement == speakers(channels); });
        };
        return fits(inputs, inputCount, buses(kInput)) && fits(outputs, outputCount, buses(kOutput)) ? kResultTrue
                                                                                                     : kResultFalse;
    }
    tresult PLUGIN_API getBusArrangement(BusDirection direction, int32 index, SpeakerArrangement& result) override {
        if (index < 0 || index >= getBusCount(kAudio, direction)) return kInvalidArgument;
        result = speakers(buses(direction)[index]);
        return kResultOk;
    }
    tresult PLUGIN_API getRoutingInfo(RoutingInfo&, RoutingInfo&) override { return kNotImplemented; }

    // State: each parameter's position, then the hidden value, as doubles

    tresult PLUGIN_API getState(IBStream* stream) override {
        auto numbers = onMainThread().positions;
        for (size_t id = 0; id < numbers.size(); ++id)
            if (!plugin->params[id].saved) numbers[id] = 0;
        numbers.push_back(plugin->hidden);
        return stream->write(numbers.data(), int32(numbers.size() * sizeof(double)));
    }
    tresult PLUGIN_API setState(IBStream* stream) override {
        const auto state = read(stream);
        if (!state) return kResultFalse;
        show(*state);
        plugin->restore(*state);
        announceLatency();
        return kResultOk;
    }
    tresult PLUGIN_API setComponentState(IBStream* stream) override {
        const auto state = read(stream);
        if (state) show(*state);
        return state ? kResultOk : kResultFalse;
    }

    // Parameters

    int32 PLUGIN_API getParameterCount() override { return int32(plugin->params.size() + midiParamCount()); }
    tresult PLUGIN_API getParameterInfo(int32 index, ParameterInfo& info) override {
        if (index < 0 || index >= getParameterCount()) return kInvalidArgument;
        info = {};
        if (!isOwn(index)) {
            info.id = firstMidiId + ParamID(index - plugin->params.size());
            const auto message = midiFor(info.id, 0, 0);
            info.defaultNormalizedValue = getParamNormalized(info.id);
            copyText("MIDI CC " + std::to_string(message.channel) + "|" + std::to_string(message.kind), info.title);
            return kResultOk;
        }
        const auto& param = plugin->params[index];
        info.id = index;
        copyText(param.label, info.title);
        copyText(param.unit, info.units);
        info.stepCount = param.steps;
        info.defaultNormalizedValue = param.initial;
        info.unitId = units[index];
        info.flags = param.role == Param::meter ? ParameterInfo::kIsReadOnly : ParameterInfo::kCanAutomate;
        if (param.role == Param::program) info.flags |= ParameterInfo::kIsProgramChange | ParameterInfo::kIsList;
        return kResultOk;
    }
    tresult PLUGIN_API getParamStringByValue(ParamID id, ParamValue x, String128 text) override {
        onMainThread();
        copyText(isOwn(id) ? plugin->params[id].text(x) : fixed(x, 4), text);
        return kResultOk;
    }
    tresult PLUGIN_API getParamValueByString(ParamID id, TChar* text, ParamValue& x) override {
        onMainThread();
        if (!isOwn(id) || !plugin->params[id].parse) return kResultFalse;
        x = plugin->params[id].parse(Utf16().to_bytes(text));
        return kResultOk;
    }
    ParamValue PLUGIN_API normalizedParamToPlain(ParamID, ParamValue x) override { return x; }
    ParamValue PLUGIN_API plainParamToNormalized(ParamID, ParamValue x) override { return x; }
    ParamValue PLUGIN_API getParamNormalized(ParamID id) override {
        onMainThread();
        return isOwn(id) ? plugin->shown[id] : midiFor(id, 0, 0).kind == Midi::bend ? 0.5 : 0;
    }
    tresult PLUGIN_API setParamNormalized(ParamID id, ParamValue x) override {
        onMainThread();
        if (!isOwn(id)) return kResultOk;
        const auto followers = programChange(id, plugin->shown[id], x);
        plugin->shown[id] = x;
        for (const auto& [follower, position] : followers) plugin->shown[follower] = position;
        if (!followers.empty()) restart(kParamValuesChanged);
        return kResultOk;
    }
    tresult PLUGIN_API getMidiControllerAssignment(int32, int16 channel, CtrlNumber number, ParamID& id) override {
        plugin->messageLoopRan();
        const auto found = std::find(controllers.begin(), controllers.end(), number);
        if (!plugin->layout.controllers || found == controllers.end()) return kResultFalse;
        id = firstMidiId + ParamID(channel * controllers.size() + (found - controllers.begin()));
        if (number == Midi::volume && plugin->layout.volumeParam >= 0) id = ParamID(plugin->layout.volumeParam);
        return kResultTrue;
    }

    // Groups and programs

    int32 PLUGIN_API getUnitCount() override { return int32(groups.size()); }
    tresult PLUGIN_API getUnitInfo(int32 index, UnitInfo& info) override {
        if (index < 0 || index >= getUnitCount()) return kInvalidArgument;
        const auto path = groups[index];
        info = {index, index ? unitFor(parentOf(path)) : kNoParentUnitId, {},
                index == 0 && programParam() ? 0 : kNoProgramListId};
        copyText(index ? path.substr(path.rfind('/') + 1) : "Root", info.name);
        return kResultOk;
    }
    int32 PLUGIN_API getProgramListCount() override { return programParam() != nullptr; }
    tresult PLUGIN_API getProgramListInfo(int32 index, ProgramListInfo& info) override {
        if (index != 0 || !programParam()) return kInvalidArgument;
        info = {0, {}, programParam()->steps + 1};
        copyText("Factory", info.name);
        return kResultOk;
    }
    tresult PLUGIN_API getProgramName(ProgramListID, int32 index, String128 name) override {
        const auto* param = programParam();
        if (!param || index < 0 || index > param->steps) return kInvalidArgument;
        copyText(param->text(double(index) / param->steps), name);
        return kResultOk;
    }
    tresult PLUGIN_API getProgramInfo(ProgramListID, int32, Vst::CString, String128) override { return kResultFalse; }
    tresult PLUGIN_API hasProgramPitchNames(ProgramListID, int32) override { return kResultFalse; }
    tresult PLUGIN_API getProgramPitchName(ProgramListID, int32, int16, String128) override { return kResultFalse; }
    UnitID PLUGIN_API getSelectedUnit() override { return kRootUnitId; }
    tresult PLUGIN_API selectUnit(UnitID) override { return kResultFalse; }
    tresult PLUGIN_API getUnitByBus(MediaType, BusDirection, int32, int32, UnitID&) override { return kResultFalse; }
    tresult PLUGIN_API setUnitProgramData(int32, int32, IBStream*) override { return kNotImplemented; }

    // Audio

    tresult PLUGIN_API canProcessSampleSize(int32 size) override { return size == kSample32 ? kResultTrue : kResultFalse; }
    uint32 PLUGIN_API getLatencySamples() override { return announcedLatency = plugin->latency(); }
    uint32 PLUGIN_API getTailSamples() override { return plugin->tail(); }

    tresult PLUGIN_API process(ProcessData& data) override {
        midi.clear();
        if (data.inputParameterChanges) applyEdits(*data.inputParameterChanges);
        if (data.inputEvents) collectNotes(*data.inputEvents);
        std::stable_sort(midi.begin(), midi.end(), [](const Midi& a, const Midi& b) { return a.frame < b.frame; });
        plugin->playhead = data.processContext ? playheadOf(*data.processContext) : Playhead{};
        if (data.numSamples > 0 && data.numOutputs > 0) render(data);
        if (data.outputParameterChanges) sendReports(*data.outputParameterChanges);
        plugin->reported.clear();
        announceLatency();
        return kResultOk;
    }

private:
    Behaviour& onMainThread() {
        plugin->mainThreadCall();
        return *plugin;
    }

    void restart(int32 flags) {
        if (handler) handler->restartComponent(flags);
    }

    void announceLatency() {
        if (announcedLatency != plugin->latency()) restart(kLatencyChanged);
    }

    std::vector<int> buses(BusDirection direction) const {
        const auto& layout = plugin->layout;
        auto channels = direction == kInput ? std::vector{layout.inputs, layout.sidechain} : std::vector{layout.outputs};
        channels.erase(std::remove(channels.begin(), channels.end(), 0), channels.end());
        return channels;
    }

    static std::string parentOf(const std::string& path) {
        const auto slash = path.rfind('/');
        return slash == std::string::npos ? "" : path.substr(0, slash);
    }

    UnitID unitFor(const std::string& path) {
        const auto found = std::find(groups.begin(), groups.end(), path);
        if (found != groups.end()) return UnitID(found - groups.begin());
        unitFor(parentOf(path));
        groups.push_back(path);
        return UnitID(groups.size() - 1);
    }

    bool isOwn(ParamID id) const { return id < plugin->params.size(); }
    size_t midiParamCount() const { return plugin->layout.controllers ? midiChannels * controllers.size() : 0; }

    static Midi midiFor(ParamID id, int frame, double amount) {
        const auto index = id - firstMidiId;
        return {frame, int(index / controllers.size()), controllers[index % controllers.size()], 0, amount};
    }

    const Param* programParam() const {
        for (const auto& param : plugin->params)
            if (param.role == Param::program) return &param;
        return nullptr;
    }

    std::vector<std::pair<int, double>> programChange(ParamID id, double from, double to) const {
        const auto& param = plugin->params[id];
        if (param.role != Param::program || param.value(from) == param.value(to)) return {};
        return plugin->program(int(param.value(to)));
    }

    std::optional<State> read(IBStream* stream) {
        std::vector<double> numbers(onMainThread().params.size() + 1);
        const auto size = int32(numbers.size() * sizeof(double));
        int32 got = 0;
        if (stream->read(numbers.data(), size, &got) != kResultOk || got != size) return {};
        return State{{numbers.begin(), numbers.end() - 1}, numbers.back()};
    }

    void show(const State& state) {
        for (size_t id = 0; id < state.positions.size(); ++id)
            if (plugin->params[id].saved) plugin->shown[id] = state.positions[id];
    }

    void applyEdits(IParameterChanges& changes) {
        for (int32 index = 0; index < changes.getParameterCount(); ++index) {
            auto& queue = *changes.getParameterData(index);
            const auto id = queue.getParameterId();
            int32 frame;
            double x;
            for (int32 point = 0; point < queue.getPointCount() && queue.getPoint(point, frame, x) == kResultOk; ++point) {
                if (!isOwn(id)) {
                    midi.push_back(midiFor(id, frame, x));
                    continue;
                }
                for (const auto& [follower, position] : programChange(id, plugin->positions[id], x))
                    plugin->set(follower, position);
                plugin->set(id, x);
            }
        }
    }

    void collectNotes(IEventList& events) {
        Event event;
        for (int32 index = 0; index < events.getEventCount() && events.getEvent(index, event) == kResultOk; ++index) {
            if (event.type == Event::kNoteOnEvent)
                midi.push_back({event.sampleOffset, event.noteOn.channel, Midi::noteOn, event.noteOn.pitch, event.noteOn.velocity});
            if (event.type == Event::kNoteOffEvent)
                midi.push_back({event.sampleOffset, event.noteOff.channel, Midi::noteOff, event.noteOff.pitch, 0});
        }
    }

    static Playhead playheadOf(const ProcessContext& context) {
        return {(context.state & ProcessContext::kPlaying) != 0,
                context.state & ProcessContext::kTempoValid ? context.tempo : 0,
                context.state & ProcessContext::kProjectTimeMusicValid ? context.projectTimeMusic : 0};
    }

    void render(ProcessData& data) {
        const auto take = [&](int32 bus, int32 at, float* target) {
            if (bus >= data.numInputs || !data.inputs[bus].channelBuffers32) return;
            for (int32 channel = 0; channel < data.inputs[bus].numChannels; ++channel)
                if (const auto* samples = data.inputs[bus].channelBuffers32[channel]) target[channel] = samples[at];
        };
        auto& output = data.outputs[0];
        auto next = midi.begin();
        plugin->beginBlock();
        for (int32 at = 0; at < data.numSamples; ++at) {
            for (; next != midi.end() && next->frame <= at; ++next) plugin->receive(*next);
            Frame frame;
            take(0, at, frame.out.data());
            if (sidechainActive) take(1, at, frame.side.data());
            plugin->process(frame);
            for (int32 channel = 0; channel < output.numChannels; ++channel)
                output.channelBuffers32[channel][at] = frame.out[channel];
        }
        output.silenceFlags = 0;
        plugin->endBlock();
    }

    void sendReports(IParameterChanges& changes) {
        int32 index;
        for (const ParamID id : plugin->reported)
            if (auto* queue = changes.addParameterData(id, index)) queue->addPoint(0, plugin->positions[id], index);
    }

    std::unique_ptr<Behaviour> plugin;
    std::atomic<uint32> references{1};
    IComponentHandler* handler = nullptr;
    std::vector<std::string> groups{""};  // paths, by unit
    std::vector<UnitID> units;            // by parameter
    std::vector<Midi> midi;
    std::atomic<uint32> announcedLatency{0};
    bool sidechainActive = false;
};

}  // namespace

IComponent* createComponent(std::unique_ptr<Behaviour> behaviour) { return new Component(std::move(behaviour)); }
