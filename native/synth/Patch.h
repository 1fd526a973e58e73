// The synth's parameters and factory programs. A patch holds each value in its real unit.
#pragma once

#include <array>
#include <utility>
#include <vector>

namespace synth {

enum Id {
    wave1, wave2, octave2, semitones2, detune, oscMix, subLevel, noiseLevel,
    filterType, cutoff, resonance, filterEnvAmount, keyTracking,
    filterAttack, filterDecay, filterSustain, filterRelease,
    attack, decay, sustain, release, velocityAmount,
    lfoShape, lfoRate, lfoToPitch, lfoToFilter, lfoToLevel,
    drive, width, volume,
    parameterCount
};

enum Wave { saw, square, triangle, sine, waveCount };
enum FilterType { lowPass24, lowPass12, bandPass, highPass };

using Patch = std::array<float, parameterCount>;

enum class Taper { linear, squared, logarithmic, stepped };

struct Spec {
    const char* key;  // hosts and saved states know a parameter by this, so it never changes
    const char* group;
    const char* label;
    Taper taper;
    double low, high, initial;
    const char* unit;
    std::vector<const char*> choices{};

    double valueAt(double position) const;
    double positionOf(double value) const;
};

struct Program {
    const char* name;
    std::vector<std::pair<Id, double>> changes;  // from the initial patch
};

const std::array<Spec, parameterCount>& specs();
const std::vector<Program>& programs();

}  // namespace synth
