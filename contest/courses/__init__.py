"""What a course adds to a contest: extensions, chosen final submissions, grades, and their files."""
