# sidechain compose examples/massed_choir.py --duration 34 --genre classical
tempo(56)
master(lufs=-19, reverb_s=4.2, reverb_cutoff_hz=4200, fade_out_s=1)

# Bass, tenor, alto and soprano; the length in beats; the level in dB; the vowel.
CHORALE = [
    ("D3 A3 D4 F4", 4, -15, 4),
    ("Bb2 Bb3 D4 F4", 2, -13, 3),
    ("C3 G3 E4 G4", 2, -11, 3),
    ("F2 A3 F4 A4", 3, -8, 0),
    ("G2 Bb3 G4 D5", 2, -5, 0),
    ("Bb2 D4 F4 D5", 2, -2, 0),
    ("F2 C4 A4 F5", 4, 0, 0),
    ("G2 Bb3 G4 E5", 2, -4, 1),
    ("A2 A3 E4 D5", 1.5, -6, 0),
    ("A2 A3 E4 C#5", 1.5, -8, 0),
    ("D2 A3 F#4 D5", 4, -10, 3),
]
SEATS = {"basses": 0.45, "tenors": 0.2, "altos": -0.2, "sopranos": -0.45}

for index, (name, seat) in enumerate(SEATS.items()):
    section = part(name, reverb=0.9)
    start_s = 0.1
    for notes, length, level_db, vowel in CHORALE:
        # Each note is six singers. Three rows of them, never quite together, make a section of eighteen.
        for row in (-0.25, 0, 0.25):
            late_s = section.random.uniform(0, 0.07)
            voice = {"amp": 0.3 * db(level_db), "pan": seat + row, "vowel": vowel, "attack": 0.45, "release": 0.9}
            section.play(choir, notes.split()[index], start_s + late_s, beats(length), **voice)
        start_s += beats(length)
