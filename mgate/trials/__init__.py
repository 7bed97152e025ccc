"""Trials as data. Pure: no clock, randomness, I/O or adapter."""
