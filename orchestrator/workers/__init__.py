"""Several hubs on one PostgreSQL database, each serving the partitions whose locks it holds."""
