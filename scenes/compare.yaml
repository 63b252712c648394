# A few parts at a time, seen from 45°: what simgen compare shows to each camera
#
# docs/choosing-a-camera.md says how the command uses it, and demo.yaml explains every key.

objects: [parts]
layouts:
  - {layout: random, fill: 0.6}  # 4 to 6 parts, or fewer if they are large
scenes: 16
trajectories: [orbit_45]
