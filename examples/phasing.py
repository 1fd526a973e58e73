# sidechain compose examples/phasing.py --duration 36 --genre ambient
# Two marimbas play one figure. The second is a little faster, so it slips a whole figure ahead and they meet again.
master(lufs=-18, reverb_s=2.4, fade_out_s=1)
FIGURE = ["A3", "E4", "G4", "B4", "C5", "E4", "D5", "G4", "B4", "A4"]
ROUNDS, LENGTH_S = 20, duration - 3

for name, pan, rounds in [("steady", -0.7, ROUNDS), ("hurrying", 0.7, ROUNDS + 1)]:
    player = part(name, reverb=0.35)
    count = rounds * len(FIGURE)
    for index in range(count + 1):
        place = index % len(FIGURE)
        amp = (0.3 if place in (0, 4) else 0.22) * player.random.uniform(0.92, 1.08)
        player.play(marimba, FIGURE[place], LENGTH_S * index / count, amp=amp, pan=pan, hardness=0.7)

ground = part("ground", gain_db=-9, reverb=0.4)
for third, notes in enumerate(["A2 E3", "F2 C3", "A2 E3"]):
    ground.play(warm_pad, notes, LENGTH_S * third / 3, LENGTH_S / 3, attack=3, release=2.5, cutoff=700)
