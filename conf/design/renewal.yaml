# @package _global_
# ABA: fear that was extinguished in another context returns in the first.
environment:
  phases:
    - {name: acquisition, trials: 20, cues: [tone], context: A, shock: true}
    - {name: extinction, trials: 20, cues: [tone], context: B, shock: false}
    - {name: test_in_B, trials: 1, cues: [tone], context: B, shock: false}
    - {name: test_in_A, trials: 1, cues: [tone], context: A, shock: false}
