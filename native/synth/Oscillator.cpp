#include "Oscillator.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <random>

namespace synth {
namespace {

constexpr int sizeBits = 11, size = 1 << sizeBits, fractionBits = 32 - sizeBits;
constexpr int bandsPerOctave = 3, bandCount = 30;

using Complex = std::complex<float>;
using Table = std::array<MidSide, size + 1>;  // the last frame repeats the first

float amplitude(Wave wave, int harmonic) {
    const double odd = harmonic % 2;
    switch (wave) {
    case saw: return float((odd ? 2 : -2) / pi / harmonic);
    case square: return float(odd * 0.7 * 4 / pi / harmonic);  // 0.7 brings it near the saw's loudness
    case triangle: return float(odd * (harmonic % 4 == 1 ? 8 : -8) / (pi * pi * harmonic * harmonic));
    default: return harmonic == 1;
    }
}

void inverseFourier(const Complex* bins, Complex* frames, const Complex* turns, int count = size) {
    if (count == 1) {
        *frames = *bins;
        return;
    }
    const int half = count / 2, stride = size / count;
    inverseFourier(bins, frames, turns, half);
    inverseFourier(bins + stride, frames + half, turns, half);
    for (int at = 0; at < half; ++at) {
        const auto turned = turns[at * stride] * frames[at + half];
        frames[at + half] = frames[at] - turned;
        frames[at] += turned;
    }
}

class Tables {
public:
    Tables() {
        for (int at = 0; at < size / 2; ++at) turns[at] = Complex(std::polar(1.0, 2 * pi * at / size));
        for (const Wave wave : {saw, square, triangle})
            for (int band = 0; band < bandCount; ++band)
                tables[wave].push_back(build(wave, int(std::exp2(double(band) / bandsPerOctave))));
        tables[sine].push_back(build(sine, 1));
    }

    // The richest table with no harmonic above half the sample rate.
    const Table& operator()(Wave wave, double cyclesPerFrame) const {
        const int band = int(bandsPerOctave * std::log2(float(0.5 / cyclesPerFrame)));
        return tables[wave][std::clamp(band, 0, int(tables[wave].size()) - 1)];
    }

private:
    // A bin of positive or negative frequency gives the same sine in the real part, and opposite cosines in the
    // imaginary part. Mixing the two spreads the side's energy over the cycle.
    Table build(Wave wave, int harmonics) const {
        std::vector<Complex> bins(size), frames(size);
        std::minstd_rand coin;
        for (int harmonic = 1; harmonic <= harmonics; ++harmonic) {
            const bool leads = coin() & 0x100;
            bins[leads ? harmonic : size - harmonic] = {0, (leads ? -1 : 1) * amplitude(wave, harmonic)};
        }
        inverseFourier(bins.data(), frames.data(), turns.data());
        Table table;
        for (int at = 0; at <= size; ++at) table[at] = {frames[at % size].real(), frames[at % size].imag()};
        return table;
    }

    std::array<Complex, size / 2> turns;
    std::array<std::vector<Table>, waveCount> tables;
};

const Tables& tables() {
    static const Tables shared;
    return shared;
}

}  // namespace

void Oscillator::buildTables() { tables(); }

void Oscillator::add(MidSide* frames, int count, Wave wave, double cyclesPerFrame, float level) {
    if (cyclesPerFrame >= 0.5) level = 0;
    const auto step = uint32_t(std::min(cyclesPerFrame, 0.5) * 4294967296.0);
    if (level != 0 || lastLevel != 0) {
        const auto& table = tables()(wave, cyclesPerFrame);
        const float slope = (level - lastLevel) / float(count);
        float gain = lastLevel;
        uint32_t now = phase;
        for (int at = 0; at < count; ++at, now += step, gain += slope) {
            const auto *before = &table[now >> fractionBits], *after = before + 1;
            const float fraction = float(now & ((1 << fractionBits) - 1)) / (1 << fractionBits);
            frames[at] = {frames[at].mid + gain * (before->mid + fraction * (after->mid - before->mid)),
                          frames[at].side + gain * (before->side + fraction * (after->side - before->side))};
        }
    }
    phase += step * uint32_t(count);
    lastLevel = level;
}

}  // namespace synth
