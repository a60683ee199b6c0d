"""The shared-prefix engine that both methods run on."""
