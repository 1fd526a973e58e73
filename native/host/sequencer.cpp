#include "sequencer.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace sidechain {

constexpr int noteOff = 0x80, noteOn = 0x90, control = 0xB0;
constexpr int sustain = 64, sostenuto = 66;

Phrase::Phrase(const Event* first, int count, std::int64_t end, double tempo)
    : events(first, first + count),
      endFrame(end),
      tempoBpm(tempo),
      position(count > 0 ? std::min<std::int64_t>(0, first->frame) : 0) {}

Sequencer::Sequencer() {
  playing.reserve(maxPhrases);
  block.reserve(maxEventsPerBlock);
}

void Sequencer::add(std::shared_ptr<Phrase> phrase) {
  owned.erase(std::remove_if(owned.begin(), owned.end(), [](auto& each) { return each->isFinished(); }), owned.end());
  if (owned.size() == maxPhrases) throw std::runtime_error("Too many phrases are playing.");
  arriving[added % maxPhrases] = owned.emplace_back(std::move(phrase)).get();
  ++added;
}

void Sequencer::admitPhrases() {
  for (; admitted < added; ++admitted) {
    Phrase* phrase = arriving[admitted % maxPhrases];
    if (phrase->tempoBpm > 0) {
      transport.tempoBpm = phrase->tempoBpm;
      if (playing.empty()) transport.frame = phrase->position;  // it starts on the first beat, as in a render
    }
    playing.push_back(phrase);
  }
}

Sequencer::Block Sequencer::beginBlock(int frames) {
  admitPhrases();
  transport.playing = !playing.empty();
  block.clear();

  for (std::int64_t offset = 0; !isFull();) {
    Phrase* earliest = nullptr;
    std::int64_t due = frames;
    bool ends = false;
    for (Phrase* phrase : playing) {
      if (phrase->ended) continue;
      const bool released = phrase->released;
      const bool goesOn =
          !released && phrase->next < phrase->events.size() && phrase->events[phrase->next].frame <= phrase->endFrame;
      const auto frame = goesOn ? phrase->events[phrase->next].frame : phrase->endFrame;
      const auto wait = released ? 0 : std::max<std::int64_t>(frame, phrase->position) - phrase->position;
      if (wait < due) earliest = phrase, due = wait, ends = !goesOn;
    }
    if (earliest == nullptr) break;
    offset = std::max(offset, due);
    if (ends)
      earliest->ended = letGo(*earliest, transport.frame + offset);
    else
      perform(*earliest, earliest->events[earliest->next++], transport.frame + offset);
  }
  return {transport, block.data(), static_cast<int>(block.size())};
}

void Sequencer::endBlock(int frames, float peak) {
  transport.frame += frames;
  std::size_t kept = 0;
  for (Phrase* phrase : playing) {
    phrase->position += frames;
    phrase->loudest = std::max<float>(phrase->loudest, peak);
    if (phrase->ended)
      phrase->finished = true;  // from here on it may be freed
    else
      playing[kept++] = phrase;
  }
  playing.resize(kept);
}

void Sequencer::perform(Phrase& phrase, const Event& event, std::int64_t frame) {
  const int kind = event.midi[0] & 0xF0, channel = event.midi[0] & 0x0F, number = event.midi[1] & 0x7F;
  const int value = event.midi[2], key = channel * 128 + number;
  if (kind == noteOn && value > 0) {
    ++phrase.keysDown[key];
    if (keysDown[key]++ > 0) emit(frame, noteOff | channel, number, 0);
  } else if (kind == noteOn || kind == noteOff) {
    if (phrase.keysDown[key] == 0) return;
    --phrase.keysDown[key];
    if (--keysDown[key] > 0) return;
  } else if (kind == control && (number == sustain || number == sostenuto)) {
    phrase.pedalsDown[key] = value > 0;
  }
  emit(frame, event.midi[0], number, value);
}

// False if the block has no room for all of it.
bool Sequencer::letGo(Phrase& phrase, std::int64_t frame) {
  for (int key = 0; key < Phrase::keyCount; ++key) {
    if (isFull()) return false;
    if (std::exchange(phrase.pedalsDown[key], false)) emit(frame, control | key / 128, key % 128, 0);
    if (const int count = std::exchange(phrase.keysDown[key], 0); count > 0 && (keysDown[key] -= count) == 0)
      emit(frame, noteOff | key / 128, key % 128, 0);
  }
  return true;
}

void Sequencer::emit(std::int64_t frame, int status, int first, int second) {
  using Byte = std::uint8_t;
  block.push_back({frame, -1, 0, {static_cast<Byte>(status), static_cast<Byte>(first), static_cast<Byte>(second), 0}});
}

}  // namespace sidechain
