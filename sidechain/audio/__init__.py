"""The buffer type, audio files, test signals and notes."""
