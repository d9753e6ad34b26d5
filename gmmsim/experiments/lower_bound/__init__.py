"""Telling apart two mixtures that share their moments."""
