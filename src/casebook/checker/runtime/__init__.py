"""The device as any host sees it: allocations, copies, streams and launches."""
