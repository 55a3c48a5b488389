"""Redis and RabbitMQ: the envelopes that wake workers, and a user's own queues."""
