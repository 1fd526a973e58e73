#include "Patch.h"

#include <algorithm>
#include <cmath>

namespace synth {

double Spec::valueAt(double position) const {
    switch (taper) {
    case Taper::squared: return low + position * position * (high - low);
    case Taper::logarithmic: return low * std::pow(high / low, position);
    case Taper::stepped: return std::min(high, low + std::floor(position * (high - low + 1)));
    default: return low + position * (high - low);
    }
}

double Spec::positionOf(double value) const {
    value = std::clamp(value, low, high);
    switch (taper) {
    case Taper::squared: return std::sqrt((value - low) / (high - low));
    case Taper::logarithmic: return std::log(value / low) / std::log(high / low);
    case Taper::stepped: return (std::round(value) - low) / (high - low);
    default: return (value - low) / (high - low);
    }
}

const std::array<Spec, parameterCount>& specs() {
    using T = Taper;
    static const std::vector waves{"Saw", "Square", "Triangle", "Sine"};
    static const std::vector filters{"Low Pass 24", "Low Pass 12", "Band Pass", "High Pass"};
    static const std::array<Spec, parameterCount> all{{
        {"wave1", "Oscillators", "Osc 1 Wave", T::stepped, 0, 3, saw, "", waves},
        {"wave2", "Oscillators", "Osc 2 Wave", T::stepped, 0, 3, saw, "", waves},
        {"octave2", "Oscillators", "Osc 2 Octave", T::stepped, -2, 2, 0, "oct"},
        {"semitones2", "Oscillators", "Osc 2 Semitones", T::stepped, -12, 12, 0, "st"},
        {"detune", "Oscillators", "Detune", T::squared, 0, 100, 0, "cents"},
        {"oscMix", "Oscillators", "Osc Mix", T::linear, 0, 100, 50, "%"},
        {"subLevel", "Oscillators", "Sub Level", T::linear, 0, 100, 0, "%"},
        {"noiseLevel", "Oscillators", "Noise Level", T::squared, 0, 100, 0, "%"},

        {"filterType", "Filter", "Filter Type", T::stepped, 0, 3, lowPass24, "", filters},
        {"cutoff", "Filter", "Cutoff", T::logarithmic, 20, 20000, 800, "Hz"},
        {"resonance", "Filter", "Resonance", T::linear, 0, 100, 10, "%"},
        {"filterEnvAmount", "Filter", "Filter Env Amount", T::linear, -6, 6, 0, "oct"},
        {"keyTracking", "Filter", "Key Tracking", T::linear, 0, 100, 0, "%"},

        {"filterAttack", "Filter Envelope", "Filter Attack", T::logarithmic, 1, 10000, 2, "ms"},
        {"filterDecay", "Filter Envelope", "Filter Decay", T::logarithmic, 1, 10000, 600, "ms"},
        {"filterSustain", "Filter Envelope", "Filter Sustain", T::linear, 0, 100, 0, "%"},
        {"filterRelease", "Filter Envelope", "Filter Release", T::logarithmic, 1, 10000, 600, "ms"},

        {"attack", "Amp Envelope", "Attack", T::logarithmic, 1, 10000, 10, "ms"},
        {"decay", "Amp Envelope", "Decay", T::logarithmic, 1, 10000, 600, "ms"},
        {"sustain", "Amp Envelope", "Sustain", T::linear, 0, 100, 100, "%"},
        {"release", "Amp Envelope", "Release", T::logarithmic, 1, 10000, 200, "ms"},
        {"velocityAmount", "Amp Envelope", "Velocity Amount", T::linear, 0, 100, 70, "%"},

        {"lfoShape", "LFO", "LFO Shape", T::stepped, 0, 3, sine, "", waves},
        {"lfoRate", "LFO", "LFO Rate", T::logarithmic, 0.1, 20, 5, "Hz"},
        {"lfoToPitch", "LFO", "LFO to Pitch", T::squared, 0, 200, 0, "cents"},
        {"lfoToFilter", "LFO", "LFO to Filter", T::linear, 0, 4, 0, "oct"},
        {"lfoToLevel", "LFO", "LFO to Level", T::linear, 0, 24, 0, "dB"},

        {"drive", "Output", "Drive", T::linear, 0, 100, 0, "%"},
        {"width", "Output", "Width", T::linear, 0, 100, 0, "%"},
        {"volume", "Output", "Volume", T::linear, -48, 16, 0, "dB"},
    }};
    return all;
}

const std::vector<Program>& programs() {
    static const std::vector<Program> all{
        {"Init", {}},
        {"Pad", {{detune, 14}, {filterType, lowPass12}, {cutoff, 700}, {keyTracking, 40}, {filterEnvAmount, 1.2},
                 {filterAttack, 1200}, {filterDecay, 6000}, {filterSustain, 50}, {filterRelease, 4000}, {attack, 500},
                 {release, 2500}, {lfoRate, 0.25}, {lfoToFilter, 0.3}, {width, 75}}},
        {"Bass", {{wave2, square}, {oscMix, 35}, {subLevel, 55}, {cutoff, 180}, {resonance, 30}, {keyTracking, 30},
                  {filterEnvAmount, 3}, {filterDecay, 700}, {attack, 2}, {decay, 1200}, {sustain, 70}, {release, 80},
                  {drive, 35}}},
        {"Pluck", {{wave2, square}, {octave2, 1}, {detune, 6}, {oscMix, 30}, {cutoff, 450}, {resonance, 20},
                   {keyTracking, 70}, {filterEnvAmount, 4}, {filterAttack, 1}, {filterDecay, 600}, {attack, 1},
                   {decay, 1600}, {sustain, 0}, {release, 700}, {width, 45}}},
        {"Lead", {{wave2, square}, {detune, 8}, {oscMix, 40}, {cutoff, 2400}, {resonance, 30}, {keyTracking, 60},
                  {filterEnvAmount, 1}, {attack, 4}, {sustain, 85}, {lfoRate, 5.5}, {lfoToPitch, 10}, {drive, 25},
                  {width, 25}}},
    };
    return all;
}

}  // namespace synth
