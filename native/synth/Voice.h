// One note. It renders in ticks counted from its own start, so its samples do not depend on the host's blocks.
#pragma once

#include <random>

#include "Channels.h"
#include "Modulators.h"
#include "Shapers.h"

namespace synth {

class Voice {
public:
    enum class Gate { key, pedal, released, cut };

    Voice(int channel, int note, float velocity, double sampleRate);

    // Adds to the output, and returns false once the note has died away.
    bool render(const Patch& patch, const Channels& channels, float* left, float* right, int count);

    int channel, note;
    Gate gate = Gate::key;
    float keyPressure = 0;

private:
    static constexpr int tickFrames = 32;

    void tick(const Patch& target, const Channels& channels);
    void follow(const Patch& target);
    void follow(const Channels& channels);
    void oscillate(float semitones);
    void amplify(float level);

    float velocity, sampleRate, tickSeconds;
    float glide = 1;  // the share of the way to a new value that one tick covers; the first tick covers all
    Patch patch{};
    Expression expression, ownExpression;
    float presence = 1;  // falls to 0 while the voice is cut, or a choice changes
    float gain = 0;

    Oscillator first, second, sub;
    std::minstd_rand noise;
    Filter filter;
    Drive saturator;
    Envelope ampEnvelope, filterEnvelope;
    Lfo lfo;

    std::array<Stereo, tickFrames> frames;
    int framesUsed = tickFrames;
    bool finished = false;
};

}  // namespace synth
