# @package _global_
# Every other row and column of tiles, which is small enough for evolution.
environment:
  map: |
    ; small
    ........S
    .......xx
    xxx....xx
    xxx......
    xxx..x...
    xxx..x...
    xxx....xx
    xxx....xx
    G........
