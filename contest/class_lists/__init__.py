"""Class lists: from a teacher's spreadsheet to accounts and registrations."""
