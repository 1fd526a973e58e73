// The engine as a JUCE plugin.
#include "Engine.h"
#include "Parameter.h"

namespace synth {

class Plugin final : public juce::AudioProcessor {
public:
    Plugin() : AudioProcessor(BusesProperties().withOutput("Output", juce::AudioChannelSet::stereo())) {
        for (size_t id = 0; id < parameterCount;) {
            const juce::String name = specs()[id].group;
            auto group = std::make_unique<juce::AudioProcessorParameterGroup>(name.removeCharacters(" "), name, " ");
            for (; id < parameterCount && name == specs()[id].group; ++id) {
                auto parameter = std::make_unique<Parameter>(specs()[id]);
                parameters[id] = parameter.get();
                group->addChild(std::move(parameter));
            }
            addParameterGroup(std::move(group));
        }
    }

    const juce::String getName() const override { return JucePlugin_Name; }
    bool acceptsMidi() const override { return true; }
    bool producesMidi() const override { return false; }
    bool supportsMPE() const override { return true; }
    bool isBusesLayoutSupported(const BusesLayout& layout) const override {
        return layout.getMainOutputChannelSet() == juce::AudioChannelSet::stereo();
    }
    double getTailLengthSeconds() const override {
        return Envelope::releasesToSilence * parameters[release]->real() / 1000;
    }

    void prepareToPlay(double sampleRate, int) override {
        engine.prepare(sampleRate);
        instant.reserve(4096);
    }
    void releaseResources() override {}
    void reset() override { engine.reset(); }

    using AudioProcessor::processBlock;
    void processBlock(juce::AudioBuffer<float>& buffer, juce::MidiBuffer& midi) override {
        buffer.clear();
        if (engine.idle() && midi.isEmpty()) return;

        const juce::ScopedNoDenormals noDenormals;
        Patch patch;
        for (size_t id = 0; id < parameterCount; ++id) patch[id] = float(parameters[id]->real());
        int done = 0;
        const auto renderUpTo = [&](int frame) {
            frame = std::min(frame, buffer.getNumSamples());
            if (frame <= done) return;
            engine.render(patch, buffer.getWritePointer(0, done), buffer.getWritePointer(1, done), frame - done);
            done = frame;
        };
        for (auto next = midi.begin(); next != midi.end();) {
            const int frame = (*next).samplePosition;
            instant.clear();
            for (; next != midi.end() && (*next).samplePosition == frame; ++next) {
                const auto event = *next;
                if (event.numBytes >= 2) instant.push_back({event.data[0], event.data[1], event.numBytes > 2 ? event.data[2] : 0});
            }
            renderUpTo(frame);
            engine.receive(instant);
        }
        renderUpTo(buffer.getNumSamples());
    }

    int getNumPrograms() override { return int(programs().size()); }
    int getCurrentProgram() override { return program; }
    const juce::String getProgramName(int index) override { return programs()[size_t(validProgram(index))].name; }
    void changeProgramName(int, const juce::String&) override {}
    void setCurrentProgram(int index) override {
        program = validProgram(index);
        std::array<double, parameterCount> values;
        for (size_t id = 0; id < parameterCount; ++id) values[id] = specs()[id].initial;
        for (const auto& [id, value] : programs()[size_t(program)].changes) values[id] = value;
        for (size_t id = 0; id < parameterCount; ++id) parameters[id]->setReal(values[id]);
    }

    // The state holds real values by key, so it outlives a change of range and the arrival of new parameters.
    void getStateInformation(juce::MemoryBlock& state) override {
        juce::XmlElement xml(stateTag);
        xml.setAttribute("program", program.load());
        for (const auto* parameter : parameters) xml.setAttribute(parameter->spec.key, parameter->real());
        copyXmlToBinary(xml, state);
    }
    void setStateInformation(const void* state, int size) override {
        const auto xml = getXmlFromBinary(state, size);
        if (!xml || !xml->hasTagName(stateTag)) return;
        program = validProgram(xml->getIntAttribute("program"));
        for (auto* parameter : parameters) {
            const double value = xml->getDoubleAttribute(parameter->spec.key, parameter->spec.initial);
            parameter->setReal(std::isfinite(value) ? value : parameter->spec.initial);
        }
    }

    bool hasEditor() const override { return true; }
    juce::AudioProcessorEditor* createEditor() override {
        auto* editor = new juce::GenericAudioProcessorEditor(*this);
        editor->setSize(560, 720);
        return editor;
    }

private:
    static constexpr const char* stateTag = "SidechainSynth";

    int validProgram(int index) { return juce::jlimit(0, getNumPrograms() - 1, index); }

    std::array<Parameter*, parameterCount> parameters;
    std::atomic<int> program{0};
    Engine engine;
    std::vector<Message> instant;
};

}  // namespace synth

juce::AudioProcessor* JUCE_CALLTYPE createPluginFilter() { return new synth::Plugin(); }
