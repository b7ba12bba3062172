"""The five DVC stages. Each reads, calls and writes; none imports another."""
