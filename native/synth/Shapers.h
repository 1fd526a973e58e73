// What a voice does to its oscillators: filter and drive, both in stereo.
#pragma once

#include <algorithm>
#include <cmath>

#include "Oscillator.h"

namespace synth {

struct Stereo {
    float left = 0, right = 0;

    Stereo operator+(Stereo other) const { return {left + other.left, right + other.right}; }
    Stereo operator-(Stereo other) const { return {left - other.left, right - other.right}; }
    Stereo operator*(float gain) const { return {left * gain, right * gain}; }
};

// Zero-delay state-variable stages. With no resonance, the low and high passes are Butterworth.
class Filter {
public:
    void process(Stereo* frames, int count, FilterType type, float cyclesPerFrame, float resonance) {
        const float warped = std::tan(float(pi) * std::min(cyclesPerFrame, 0.49f));
        const float damping = (type == lowPass24 ? 0.765367f : 1.414214f) * std::exp2(-4.3f * resonance);
        auto first = stages[0].tunedTo(warped, 1.847759f, count), second = stages[1].tunedTo(warped, damping, count);
        const auto run = [&](auto next) { std::transform(frames, frames + count, frames, next); };
        switch (type) {
        case lowPass24: run([&](Stereo input) { return second.next(first.next(input).low).low; }); break;
        case lowPass12: run([&](Stereo input) { return second.next(input).low; }); break;
        case bandPass: run([&](Stereo input) { return second.next(input).band * std::sqrt(1.414214f * damping); }); break;
        case highPass:
            run([&](Stereo input) {
                const auto output = second.next(input);
                return input - output.band * damping - output.low;
            });
        }
        stages = {first, second};
    }

private:
    // Its coefficients move in a line over each call, so that fast sweeps have no steps.
    struct Stage {
        struct Outputs { Stereo band, low; };

        Stage tunedTo(float warped, float damping, int count) const {
            const float scale = 1 / (1 + warped * (warped + damping));
            const std::array<float, 3> target{scale, scale * warped, scale * warped * warped};
            Stage tuned = *this;
            if (gains[0] == 0) tuned.gains = target;
            for (size_t at = 0; at < 3; ++at) tuned.slopes[at] = (target[at] - tuned.gains[at]) / float(count);
            return tuned;
        }

        Outputs next(Stereo input) {
            for (size_t at = 0; at < 3; ++at) gains[at] += slopes[at];
            const Stereo error = input - lowState;
            const Outputs output{bandState * gains[0] + error * gains[1], lowState + bandState * gains[1] + error * gains[2]};
            bandState = output.band * 2 - bandState;
            lowState = output.low * 2 - lowState;
            return output;
        }

        std::array<float, 3> gains{}, slopes{};
        Stereo bandState, lowState;
    };

    std::array<Stage, 2> stages{};
};

// The curve x / sqrt(1 + x²), averaged over the way from one sample to the next, which cuts its aliasing.
class Drive {
public:
    template <size_t count> void process(std::array<Stereo, count>& frames, float amount) {
        if (amount > 0) {
            const float gain = std::exp2(4.5f * amount) - 1;
            const float makeUp = std::sqrt(1 + gain * gain);  // an input of 1 stays 1
            const float wet = std::min(1.f, gain);            // the averaging dulls, so it fades in
            std::array<float, 2 * count + 2> samples{last.left, last.right}, roots;
            for (size_t at = 0; at < count; ++at) {
                samples[2 * at + 2] = frames[at].left;
                samples[2 * at + 3] = frames[at].right;
            }
            for (size_t at = 0; at < samples.size(); ++at) roots[at] = std::sqrt(1 + gain * gain * samples[at] * samples[at]);
            const auto shaped = [&](size_t at) {
                const float average = makeUp * (samples[at] + samples[at + 2]) / (roots[at] + roots[at + 2]);
                return samples[at + 2] + wet * (average - samples[at + 2]);
            };
            last = frames.back();
            for (size_t at = 0; at < count; ++at) frames[at] = {shaped(2 * at), shaped(2 * at + 1)};
        } else {
            last = frames.back();
        }
    }

private:
    Stereo last;
};

}  // namespace synth
