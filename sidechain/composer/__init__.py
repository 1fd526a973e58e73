"""Music from code: it runs confined and yields a plan, which scsynth renders or plays."""
