#include "Engine.h"

namespace synth {
namespace {

using Gate = Voice::Gate;

constexpr int polyphony = 32;
constexpr size_t mostVoices = 48;  // the rest are stolen ones that still fade

enum Status { noteOff = 0x80, noteOn = 0x90, keyPressure = 0xa0, controlChange = 0xb0, channelPressure = 0xd0, pitchBend = 0xe0 };

constexpr std::array<int, 6> rpnOrder{nrpnHigh, nrpnLow, rpnHigh, rpnLow, dataEntry, dataEntryFine};

bool isControl(const Message& message, int controller) {
    return (message.status & 0xf0) == controlChange && message.first == controller;
}

// Leaves all below the knee untouched, and keeps dense chords under full scale.
float soften(float sample) {
    constexpr float knee = 0.7f, room = 0.25f;
    const float over = std::max(0.f, std::abs(sample) - knee);
    return std::clamp(sample, -knee, knee) + std::copysign(room * over / (room + over), sample);
}

}  // namespace

void Engine::prepare(double newSampleRate) {
    sampleRate = newSampleRate;
    voices.reserve(mostVoices);
    Oscillator::buildTables();
    reset();
}

void Engine::reset() {
    voices.clear();
    channels = {};
}

// VST3 carries each controller in a queue of its own, which loses the order of an RPN's parts. So the first of each
// part on a channel go together, then the second, and so on.
void Engine::receive(const std::vector<Message>& messages) {
    for (int round = 0, found = 1; found; ++round) {
        found = 0;
        for (const int controller : rpnOrder) {
            std::array<int, 16> seen{};
            for (const auto& message : messages) {
                if (!isControl(message, controller) || seen[message.status & 0x0f]++ != round) continue;
                receive(message);
                ++found;
            }
        }
    }
    for (const auto& message : messages)
        if (std::none_of(rpnOrder.begin(), rpnOrder.end(), [&](int controller) { return isControl(message, controller); }))
            receive(message);
}

void Engine::receive(const Message& message) {
    const int channel = message.status & 0x0f, kind = message.status & 0xf0;
    const auto plays = [&](const Voice& voice) {
        return voice.channel == channel && voice.note == message.first && voice.gate == Gate::key;
    };
    if (kind == noteOn && message.second > 0) {
        start(channel, message.first, message.second);
    } else if (kind == noteOn || kind == noteOff) {
        const auto oldest = std::find_if(voices.begin(), voices.end(), plays);
        if (oldest != voices.end()) lift(*oldest);
    } else if (kind == keyPressure) {
        for (auto& voice : voices)
            if (plays(voice)) voice.keyPressure = float(message.second) / 127;
    } else if (kind == controlChange) {
        control(channel, message.first, message.second);
    } else if (kind == channelPressure) {
        channels.press(channel, message.first);
    } else if (kind == pitchBend) {
        channels.bend(channel, message.first + 128 * message.second);
    }
}

void Engine::start(int channel, int note, int velocity) {
    if (idle()) gainGlides = false;
    for (auto& voice : voices)
        if (voice.channel == channel && voice.note == note && voice.gate == Gate::pedal) voice.gate = Gate::released;

    const auto sounds = [](const Voice& voice) { return voice.gate != Gate::cut; };
    if (std::count_if(voices.begin(), voices.end(), sounds) >= polyphony) {
        const auto released = std::find_if(voices.begin(), voices.end(), [](const Voice& voice) { return voice.gate == Gate::released; });
        (released != voices.end() ? released : std::find_if(voices.begin(), voices.end(), sounds))->gate = Gate::cut;
    }
    if (voices.size() == mostVoices) voices.erase(std::find_if_not(voices.begin(), voices.end(), sounds));
    voices.emplace_back(channel, note, float(velocity) / 127, sampleRate);
}

void Engine::control(int channel, int controller, int value) {
    channels.control(channel, controller, value);
    for (auto& voice : voices) {
        if (voice.channel != channel && channels.manager(voice.channel) != channel) continue;
        if (controller == allSoundOff) voice.gate = Gate::cut;
        if (voice.gate == Gate::pedal || (voice.gate == Gate::key && controller == allNotesOff)) lift(voice);
    }
}

void Engine::lift(Voice& voice) const { voice.gate = channels.pedalDown(voice.channel) ? Gate::pedal : Gate::released; }

void Engine::render(const Patch& patch, float* left, float* right, int count) {
    if (idle() || count == 0) return;
    for (auto voice = voices.begin(); voice != voices.end();)
        voice = voice->render(patch, channels, left, right, count) ? voice + 1 : voices.erase(voice);
    master(std::pow(10.f, patch[volume] / 20), left, right, count);
}

void Engine::master(float targetGain, float* left, float* right, int count) {
    if (!std::exchange(gainGlides, true)) gain = targetGain;
    const double share = 1 / (0.005 * sampleRate);
    int at = 0;
    for (; at < count && std::abs(gain - targetGain) > 1e-7; ++at) {
        gain += share * (targetGain - gain);
        left[at] = soften(left[at]) * float(gain);
        right[at] = soften(right[at]) * float(gain);
    }
    for (float* samples : {left, right})
        std::transform(samples + at, samples + count, samples + at, [=](float sample) { return soften(sample) * targetGain; });
}

}  // namespace synth
