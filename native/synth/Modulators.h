// Envelopes and the LFO. Each moves on by `seconds` a call.
#pragma once

#include <algorithm>
#include <cmath>

#include "Oscillator.h"

namespace synth {

// The attack is a straight line. Decay and release are exponential, and cover 60 dB in their time.
class Envelope {
public:
    static constexpr float releasesToSilence = 1.5f;

    // `times` points at an attack, decay, sustain and release in a patch.
    float advance(const float* times, bool held, float seconds) {
        const auto remainder = [=](float ms) { return std::exp(-6.907755f * 1000 * seconds / ms); };
        if (!held) {
            level *= remainder(times[3]);
        } else if (rising) {
            level = std::min(1.f, level + 1000 * seconds / times[0]);
            rising = level < 1;
        } else {
            const float target = times[2] / 100;
            if (level != target) level = target + (level - target) * remainder(times[1]);
        }
        return level;
    }

    bool silent() const { return level < 3.2e-5f; }

private:
    float level = 0;
    bool rising = true;
};

// From -1 to 1, starting with the note.
class Lfo {
public:
    float advance(Wave shape, float hertz, float seconds) {
        phase += double(hertz) * seconds;
        phase -= std::floor(phase);
        const float most = 500 * seconds;  // spreads a jump over 4 ms, and leaves a 20 Hz sine alone
        return output += std::clamp(at(shape, float(phase)) - output, -most, most);
    }

private:
    static float at(Wave shape, float turn) {
        switch (shape) {
        case saw: return 1 - 2 * turn;
        case square: return turn < 0.5f ? 1.f : -1.f;
        case triangle: return turn < 0.75f ? 1 - 4 * std::abs(turn - 0.25f) : 4 * turn - 4;
        default: return std::sin(float(2 * pi) * turn);
        }
    }

    double phase = 0;
    float output = 0;
};

}  // namespace synth
