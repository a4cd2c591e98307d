# @package _global_
# The cue goes on without the shock, and fear fades.
environment:
  phases:
    - {name: acquisition, trials: 20, cues: [tone], shock: true}
    - {name: extinction, trials: 20, cues: [tone], shock: false}
