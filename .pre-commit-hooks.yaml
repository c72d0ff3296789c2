- id: memcurator-check
  name: memcurator check
  description: Finds stale names, repeats and invalid files in AGENTS.md and the files like it. Calls no model.
  entry: memcurator check --no-replay
  language: python
  pass_filenames: false
  always_run: true
