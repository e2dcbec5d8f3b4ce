"""Whether a case can be answered without doing the work. `problem check` refuses for it, and a verdict warns."""
