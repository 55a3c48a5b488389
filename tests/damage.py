"""What disks, crashes and half-finished copies do to files."""

import os


def zero_in_place(file, size=None):
    """Zeroes the middle of the file, which keeps its size and its time of modification."""
    before = file.stat()
    with file.open("r+b") as content:
        content.seek(before.st_size // 3)
        content.write(bytes(size or before.st_size // 3))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


def drop_checksums(cache_dir):
    """Leaves the cache as version 0.1.0 made it."""
    for checksums in cache_dir.rglob("*.crc32.json"):
        checksums.unlink()
