"""The host process: Python around the JUCE binding. It owns one instance, and nothing else imports it."""
