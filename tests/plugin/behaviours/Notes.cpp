// Plugins that take MIDI.
#include <chrono>

#include "../Behaviour.h"

namespace {

struct Sine : Gain {
    struct Voice { int channel, note; double velocity, phase; };
    struct Channel { double bend = 0, pressure = 0, volume = 1, overtone = 0; int rpnHigh = 0, rpnLow = 127; };

    std::vector<Voice> voices;
    std::array<Channel, 16> channels;
    int mpeMembers = 0;

    Sine() { layout = {0, 2, 0, true, true}; }

    void activated() override {
        voices.clear();
        channels = {};
        mpeMembers = 0;
    }

    void receive(const Midi& midi) override {
        auto& channel = channels[midi.channel];
        const int byte = int(std::lround(127 * midi.amount));
        const auto ended = [&](const Voice& voice) { return voice.channel == midi.channel && voice.note == midi.note; };
        switch (midi.kind) {
        case Midi::noteOn: voices.push_back({midi.channel, midi.note, midi.amount, 0}); break;
        case Midi::noteOff: voices.erase(std::remove_if(voices.begin(), voices.end(), ended), voices.end()); break;
        case Midi::bend: channel.bend = (std::round(16383 * midi.amount) - 8192) / 8192; break;
        case Midi::pressure: channel.pressure = midi.amount; break;
        case Midi::volume: channel.volume = midi.amount; break;
        case Midi::brightness: channel.overtone = midi.amount; break;
        case Midi::rpnHigh: channel.rpnHigh = byte; break;
        case Midi::rpnLow: channel.rpnLow = byte; break;
        case Midi::rpnValue: if (midi.channel == 0 && channel.rpnHigh == 0 && channel.rpnLow == 6) mpeMembers = byte;
        }
    }

    void process(Frame& frame) override {
        double sum = 0;
        for (auto& voice : voices) {
            const auto& channel = channels[voice.channel];
            const int range = voice.channel >= 1 && voice.channel <= mpeMembers ? 48 : 2;
            const double wave = std::sin(twoPi * voice.phase) + channel.overtone * std::sin(2 * twoPi * voice.phase);
            sum += 0.25 * voice.velocity * channel.volume * (1 + channel.pressure) * wave;
            voice.phase += 440 * std::exp2((voice.note - 69 + range * channel.bend) / 12) / sampleRate;
        }
        for (int channel : {0, 1}) frame.out[channel] += float(sum * value(gain));
    }
};
Listed<Sine> sine("Sine", true);

struct SynthWithInput : Sine {
    SynthWithInput() { layout.inputs = 2; }
};
Listed<SynthWithInput> synthWithInput("Synth With Input", true);

struct MappedVolume : Sine {
    MappedVolume() { layout.volumeParam = gain; }
};
Listed<MappedVolume> mappedVolume("Mapped Volume", true);

struct BackgroundLoading : Sine {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point ready = Clock::now() + std::chrono::milliseconds(300);
    bool loading = true;

    void beginBlock() override { loading = Clock::now() < ready; }
    void receive(const Midi& midi) override { if (!loading) Sine::receive(midi); }
};
Listed<BackgroundLoading> backgroundLoading("Background Loading", true);

struct MidiGate : Behaviour {
    int held = 0;

    MidiGate() { layout.midi = true; }
    void activated() override { held = 0; }
    void receive(const Midi& midi) override { held = std::max(0, held + (midi.kind == Midi::noteOn ? 1 : -1)); }
    void process(Frame& frame) override { frame.scale(held ? 1 : 0.25); }
};
Listed<MidiGate> midiGate("MIDI Gate");

}  // namespace
