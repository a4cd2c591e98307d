# @package _global_
# Figure 2 of Mahajan, Tong, Lee and Seymour (2025).
environment:
  map: |
    ; tiles
    ####################
    #.................S#
    #..................#
    #..............xxxx#
    #xxxxxx........xxxx#
    #xxxxxx........xxxx#
    #xxxxxx........xxxx#
    #xxxxxx............#
    #xxxxxx............#
    #xxxxxx...xxx......#
    #xxxxxx...xxx......#
    #xxxxxx...xxx......#
    #xxxxxx............#
    #xxxxxx........xxxx#
    #xxxxxx........xxxx#
    #xxxxxx........xxxx#
    #xxxxxx........xxxx#
    #..................#
    #G.................#
    ####################
affect:
  pavlovian:
    usual_kappa: 6.5
    beta: 0.6
