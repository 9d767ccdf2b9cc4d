"""What the voices share: turning planned prosody into durations, pitch and gain."""
