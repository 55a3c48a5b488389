"""What each queue's workers do with a batch."""
