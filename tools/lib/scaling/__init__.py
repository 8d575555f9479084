"""The parts of tools/scaling."""
