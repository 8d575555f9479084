"""The parts of the commands in tools/, each in the folder of its name, and what they share."""
