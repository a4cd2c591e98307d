# @package _global_
# The program that the authors released, which produced the published numbers.
defaults:
  - override /learner: steady_ga

environment:
  danger_early: 0.5
  danger_late: 0.5
  lost_steps_count_as_time: false
  reward_stair: 100
  end_margin: 0
  penalty_unless: last_step_reward
affect:
  sensations:
    counts: correct_buttons
    silent_at_zero: true
