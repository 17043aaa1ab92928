"""A thin function for each public op, in files that mirror engine/ops/. The namespaces export them."""
