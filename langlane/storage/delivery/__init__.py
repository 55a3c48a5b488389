"""What goes to, or came from, a user's own systems."""
