# @package _global_
# Like tiles, but small enough for evolution.
environment:
  map: |
    ; small
    .......S
    ......xx
    xxx...xx
    xxx.....
    xxx.....
    xxx..xxx
    .....xxx
    G.......
