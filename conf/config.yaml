defaults:
  - run_settings
  - _self_
  - environment: null
  - body: direct
  - affect: none
  - controller: ann
  - learner: es
  - control: none
  - tracker: none
  - override hydra/help: agentlab
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}-sweep
  # agentlab writes .hydra/ itself, once it knows that the folder holds no other run.
  output_subdir: null
  job:
    name: agentlab
    chdir: false
