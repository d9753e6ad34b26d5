"""Where a store lies: a disk or a bucket, and its one writer."""
