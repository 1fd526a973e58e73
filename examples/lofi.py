# sidechain compose examples/lofi.py --duration 27 --genre lofi
tempo(78)
master(lufs=-15, reverb_s=1.6, reverb_cutoff_hz=3000, echo_feedback=0.35, echo_cutoff_hz=1800, fade_out_s=1.5)
LAZY = {"swing": 0.28, "jitter_ms": 5}
END = bars(8)

drums = part("drums", gain_db=1, reverb=0.08).effect("saturate", drive_db=6).effect("lowpass", cutoff=7500)
drums.sequence(kick_drum, "x......o..x..... x.....o...x..o..", end_s=END, freq=54, decay=0.35, punch=0.3, **LAZY)
drums.sequence(snare_drum, "....x.......x... ....x..2....x..3", end_s=END, amp=0.26, decay=0.25, cutoff=6000, **LAZY)
drums.sequence(closed_hat, "x.o.x.oox.o.x.o.", end_s=END, amp=0.3, pan=0.2, **LAZY)

keys = part("keys", gain_db=-7, reverb=0.3).effect("tape", wow=0.7, cutoff=3800)
bass = part("bass", gain_db=-1)
changes = [("F3 A3 C4 E4", "D2"), ("F3 A3 B3 E4", "G1"), ("E3 G3 B3 D4", "C2"), ("G3 Bb3 C#4 F4", "A1")]
for bar in range(8):
    voicing, root = changes[bar % 4]
    keys.play(electric_piano, voicing, bars(bar), beats(2.3), strum_ms=22, tremolo=0.3)
    keys.play(electric_piano, voicing, bars(bar) + beats(2.57), beats(1.3), strum_ms=12, amp=0.18, brightness=0.35)
    line = [root, root, midi(root) + 7]
    bass.sequence(finger_bass, "x_____.o__..x__.", line, bars(bar), bars(bar + 1), cutoff=700, **LAZY)
keys.play(electric_piano, "E3 G3 B3 D4", END, 2.5, strum_ms=45)
bass.play(finger_bass, "C2", END, 2.2, cutoff=600)

tune = part("tune", gain_db=-6, reverb=0.35, echo=0.25)
melody = "A4 C5 E5 D5 B4 A4 G4 B4 D5 E5 C#5 A4"
tune.sequence(vibraphone, "..x.x..x_____... ..x...x.x_____..", melody, bars(2), END, length_s=0.9, pan=-0.2, **LAZY)

part("record", gain_db=-5).play(vinyl_noise, None, 0, duration - 0.3)
pump(kick_drum, depth_db=3, parts=[keys])
