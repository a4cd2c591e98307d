# @package _global_
# A way along a painful field. It is small enough for evolution, and fear lessens the pain on it.
environment:
  map: |
    ; small
    xxxxxxxx
    xxxxxxxx
    xxxxxxxx
    ........
    ........
    S......G
