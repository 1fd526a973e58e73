#include "Voice.h"

namespace synth {
namespace {

constexpr float voiceLevel = 0.33f;
constexpr float glideSeconds = 0.005f, fadeSeconds = 0.004f;
constexpr float modWheelCents = 50, pressureOctaves = 2, timbreOctaves = 2;
constexpr int keyTrackingCentre = 60;

// These cannot glide, so a sounding voice fades out and in around a change.
constexpr std::array<Id, 3> switches{wave1, wave2, filterType};

void approach(float& value, float target, float share) {
    const float next = value + share * (target - value);
    value = share == 1 || std::abs(target - next) < 1e-5f * (1 + std::abs(target)) ? target : next;
}

}  // namespace

Voice::Voice(int midiChannel, int midiNote, float noteVelocity, double rate)
    : channel(midiChannel), note(midiNote), velocity(noteVelocity), sampleRate(float(rate)),
      tickSeconds(float(tickFrames / rate)), noise(uint32_t(midiNote + 1) * 2654435761u) {}

bool Voice::render(const Patch& target, const Channels& channels, float* left, float* right, int count) {
    for (int done = 0; done < count;) {
        if (framesUsed == tickFrames) {
            if (finished) return false;
            tick(target, channels);
            framesUsed = 0;
        }
        const int run = std::min(count - done, tickFrames - framesUsed);
        const Stereo* source = frames.data() + framesUsed;
        for (int at = 0; at < run; ++at) {
            left[done + at] += source[at].left;
            right[done + at] += source[at].right;
        }
        done += run;
        framesUsed += run;
    }
    return true;
}

void Voice::tick(const Patch& target, const Channels& channels) {
    follow(target);
    follow(channels);
    const bool held = gate == Gate::key || gate == Gate::pedal;
    const float swing = lfo.advance(Wave(int(target[lfoShape])), patch[lfoRate], tickSeconds);

    const float vibratoCents = swing * (patch[lfoToPitch] + modWheelCents * expression.modWheel);
    oscillate(expression.bendSemitones + vibratoCents / 100);

    const float octaves = patch[filterEnvAmount] * filterEnvelope.advance(&patch[filterAttack], held, tickSeconds)
        + patch[keyTracking] / 100 * float(note - keyTrackingCentre) / 12 + patch[lfoToFilter] * swing
        + pressureOctaves * expression.pressure + timbreOctaves * expression.timbre;
    filter.process(frames.data(), tickFrames, FilterType(int(patch[filterType])),
                   patch[cutoff] * std::exp2(octaves) / sampleRate, patch[resonance] / 100);
    saturator.process(frames, patch[drive] / 100);

    const float envelope = ampEnvelope.advance(&patch[attack], held, tickSeconds);
    const float touch = 1 - patch[velocityAmount] / 100 * (1 - velocity * velocity);
    const float decibels = patch[lfoToLevel] * (swing - 1) / 2 - 6 * patch[resonance] / 100;
    finished = (!held && ampEnvelope.silent()) || (gate == Gate::cut && presence == 0);
    amplify(finished ? 0 : voiceLevel * envelope * touch * presence * std::exp2(decibels / 6.0206f));

    if (glide == 1) glide = 1 - std::exp(-tickSeconds / glideSeconds);
}

void Voice::follow(const Patch& target) {
    if (glide == 1) patch = target;
    bool switching = false;
    if (patch != target) {
        const Patch before = patch;
        for (size_t id = 0; id < patch.size(); ++id) approach(patch[id], target[id], glide);
        for (const Id id : switches) {
            patch[id] = presence == 0 ? target[id] : before[id];
            switching |= patch[id] != target[id];
        }
    }
    const float fade = tickSeconds / fadeSeconds;
    presence = std::clamp(presence + (switching || gate == Gate::cut ? -fade : fade), 0.f, 1.f);
}

void Voice::follow(const Channels& channels) {
    const int manager = channels.manager(channel);
    const bool member = manager != channel;
    // Once an MPE note's key is up, its channel may go to the next note.
    if (!member || gate == Gate::key) ownExpression = channels.expression(channel);
    const auto &own = ownExpression, shared = member ? channels.expression(manager) : Expression{};
    approach(expression.bendSemitones, own.bendSemitones + shared.bendSemitones, glide);
    approach(expression.pressure, std::max({own.pressure, shared.pressure, keyPressure}), glide);
    approach(expression.modWheel, std::max(own.modWheel, shared.modWheel), glide);
    approach(expression.timbre, own.timbre + shared.timbre, glide);
}

void Voice::oscillate(float semitones) {
    const double centre = 440 * std::exp2((note - 69 + double(semitones)) / 12) / sampleRate;
    // Detune moves the oscillators apart around their mix, so that the note stays in tune.
    const float mix = patch[oscMix] / 100, apart = patch[detune] / 1200;
    const float interval = patch[octave2] + patch[semitones2] / 12;
    const float subGain = patch[subLevel] / 100, noiseGain = patch[noiseLevel] / 100;
    if (glide == 1) {
        first.setLevel(1 - mix);
        second.setLevel(mix);
        sub.setLevel(subGain);
    }

    std::array<MidSide, tickFrames> sum{}, bass{};
    first.add(sum.data(), tickFrames, Wave(int(patch[wave1])), centre * std::exp2(-apart * mix), 1 - mix);
    second.add(sum.data(), tickFrames, Wave(int(patch[wave2])), centre * std::exp2(interval + apart * (1 - mix)), mix);
    sub.add(bass.data(), tickFrames, sine, centre / 2, subGain);
    if (noiseGain > 0) {
        const auto next = [&] { return noiseGain * (float(noise()) / float(1 << 30) - 1); };
        for (auto& frame : sum) frame = {frame.mid + next(), frame.side + next()};
    }

    // Width keeps each channel's power. The sub stays in the centre.
    const float spread = patch[width] / 100, midGain = 1 / std::sqrt(1 + spread * spread), sideGain = spread * midGain;
    for (size_t at = 0; at < frames.size(); ++at) {
        const float mid = midGain * sum[at].mid + bass[at].mid, side = sideGain * sum[at].side;
        frames[at] = {mid + side, mid - side};
    }
}

void Voice::amplify(float level) {
    const float from = gain, slope = (level - gain) / tickFrames;
    for (int at = 0; at < tickFrames; ++at) frames[at] = frames[at] * (from + slope * float(at + 1));
    gain = level;
}

}  // namespace synth
