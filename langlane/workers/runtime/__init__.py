"""How a process takes batches: its threads, its leases and its Celery worker."""
