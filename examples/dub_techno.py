# sidechain compose examples/dub_techno.py --duration 32 --genre "dub techno"
tempo(120)
master(lufs=-13, reverb_s=4.5, reverb_cutoff_hz=3500, echo_s=beats(0.75), echo_feedback=0.68, fade_out_s=2)

kick = part("kick", gain_db=2)
kick.sequence(kick_drum, "x...", end_s=bars(11), freq=49, punch=0.4)
kick.sequence(kick_drum, "x...", start_s=bars(12), freq=49, punch=0.4)

bass = part("bass", gain_db=-2)
bass.sequence(sub_bass, "..x_..x. ..x_.x.. ..x_..x. ..x_...x", "G1 G1 G1 F1 G1 G1 G1 Bb1", start_s=bars(2))

hats = part("hats", gain_db=-2, reverb=0.1, echo=0.06)
hats.sequence(open_hat, "..x.", start_s=bars(4), decay=0.25, pan=0.15)
hats.sequence(closed_hat, "ox.o", start_s=bars(2), amp=0.14, swing=0.12, jitter_ms=2, pan=-0.25)
hats.sequence(rimshot, "........ ....x... ........ ...x....", start_s=bars(6), amp=0.2)

# One chord throughout. The filter and the echo do the rest.
opening = curve([(0, 450), (bars(11), 1900), (duration, 600)], exponential=True)
stabs = part("stabs", gain_db=-5, reverb=0.45, echo=0.75)
stabs.sequence(dub_stab, "..x..... ...o.... ......x. .....o..", [chord("Gm7", 3)], cutoff=opening)

haze = part("haze", gain_db=-15, reverb=0.5)
haze.play(ambient_pad, "G3 D4 A4", 0, duration - 2, attack=4, cutoff=900)
haze.play(wind, None, 0, duration - 2, cutoff=1800)

pump(kick, depth_db=5, release_s=0.3)
