"""Models of sound, frame by frame: HMMs, mixtures, adaptation and noise."""
