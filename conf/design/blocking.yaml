# @package _global_
# The light comes with a tone that predicts the shock already. The click, which comes with a new cue, is its control.
environment:
  phases:
    - {name: pretraining, trials: 20, cues: [tone], shock: true}
    - {name: compound, trials: 20, cues: [tone, light], shock: true}
    - {name: control_compound, trials: 20, cues: [buzz, click], shock: true}
    - {name: blocked, trials: 1, cues: [light], shock: false}
    - {name: control, trials: 1, cues: [click], shock: false}
