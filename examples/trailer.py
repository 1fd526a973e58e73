# sidechain compose examples/trailer.py --duration 34 --genre trailer
tempo(100)
master(lufs=-15, reverb_s=3.2, fade_out_s=1.5)
BUILD, CLIMAX, END = bars(3), bars(7), bars(12)

low = part("low", gain_db=-7, reverb=0.25)
low.play(dark_drone, "D2", 0, CLIMAX - 1, attack=3, cutoff=ramp(250, 900, 0, CLIMAX))

keys = part("piano", gain_db=-5, reverb=0.8, echo=0.2)
keys.sequence(piano, "x..x..x.", "D5 A4 F5 E5 A4 D5", 0, BUILD + bars(1), step_beats=0.5, length_s=1.5, brightness=0.35)

strings = part("strings", gain_db=curve([(BUILD, -12), (CLIMAX, -1)]), reverb=0.4)
strings.sequence(staccato_strings, "XxxXxxXx", "D3 D3 D3 F3 D3 D3 E3 D3", BUILD, END, jitter_ms=3, pan=-0.2)

brass = part("brass", gain_db=-3, reverb=0.55)
voices = part("choir", gain_db=-3, reverb=0.9)
for bar, (name, top) in enumerate([("Dm", "D5"), ("Bb", "F5"), ("Gm", "G5"), ("Bb", "F5"), ("A", "E5")]):
    start_s, root = CLIMAX + bars(bar), chord(name, 1)[0]
    brass.play(braam, root if root > 30 else root + 12, start_s, beats(2.5))
    brass.play(brass_section, chord(name, 3), start_s, beats(3.8), amp=0.2, attack=0.15, pan=0.2)
    voices.play(choir, [*chord(name, 4), top], start_s, beats(4), amp=0.22, attack=0.25)
    strings.play(string_ensemble, top, start_s, beats(4), amp=0.25, pan=-0.15)
brass.play(braam, "D2", END, 1.5, release=2.5)
voices.play(choir, "D4 A4 D5", END, 1.5, release=2.5)

drums = part("drums", gain_db=-1, reverb=0.45)
drums.sequence(taiko, "x.....o.........", start_s=BUILD, end_s=CLIMAX - bars(1), amp=0.2)
drums.sequence(timpani, "x", "A2", CLIMAX - bars(1), CLIMAX - beats(0.5), amp=ramp(0.03, 0.2, CLIMAX - bars(1), CLIMAX))
drums.sequence(taiko, "X..x..x.X.o.xoxo", start_s=CLIMAX, end_s=END, tune=[1, 1.3, 1.3, 1, 1.6], jitter_ms=4)

effects = part("effects", gain_db=-2, reverb=0.5)
effects.play(riser, None, CLIMAX - bars(2), bars(2) - 0.15, amp=0.22)
effects.play(reverse_cymbal, None, END - 2, 2, amp=0.2)
for start_s, amp in [(BUILD, 0.15), (CLIMAX, 0.4), (END, 0.45)]:
    effects.play(impact, None, start_s, amp=amp)
    effects.play(crash_cymbal, None, start_s, amp=amp * 0.6)
