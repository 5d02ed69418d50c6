"""Finding the stretches of a whole recording: where each is, its task, and whether it is the patient's."""
