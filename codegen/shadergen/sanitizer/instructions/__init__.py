"""What each instruction does. Every module here has a table from opcodes to builders of steps."""
