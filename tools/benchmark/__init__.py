"""Times shardfit beside other libraries, on the same cores and files."""
