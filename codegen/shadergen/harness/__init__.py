"""Testing, timing and tuning a pack on a device."""
