"""Released code that has no caller left. It stays for programs that import it, and `moved` leads them here."""
