spec_version: 1
name: lure-hf-repair
version: 0.3.0
type: space
runtime: fastapi
app: lure_hf.envs.repair.server:app
port: 7860
validation:
  reward:
    range: [0.0, 1.0]
    oracle_tolerance: 0.1
    floor_margin: 0.9
  resources:
    cpu: 2.0
    memory_mb: 4096
    disk_mb: 2048
    episode_timeout_s: 300.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [code-repair, python]
