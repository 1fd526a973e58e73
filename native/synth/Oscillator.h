// Band-limited oscillators that give a mid and a side signal.
#pragma once

#include <cstdint>

#include "Patch.h"

namespace synth {

constexpr double pi = 3.141592653589793;

// Each harmonic of the side has the mid's size and lies a quarter turn before or after it. So mid + side and
// mid - side are equally loud at every pitch, nothing beats, and their sum is the mid alone.
struct MidSide {
    float mid, side;
};

class Oscillator {
public:
    // Takes milliseconds the first time: call it before the audio thread needs the tables.
    static void buildTables();

    // Adds `count` frames, while the level moves in a line from where it was to `level`.
    void add(MidSide* frames, int count, Wave wave, double cyclesPerFrame, float level);

    void setLevel(float level) { lastLevel = level; }

private:
    uint32_t phase = 0;
    float lastLevel = 0;
};

}  // namespace synth
