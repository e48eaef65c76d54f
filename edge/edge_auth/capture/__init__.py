"""The steps of an enrolment and of an attempt, free of I/O."""
