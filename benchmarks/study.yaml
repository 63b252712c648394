# A sample of the IMD protocol, for study.py: 12 scenes, 24 videos, 40 object sequences

seed: 7
layouts:
  - {layout: single, scenes: 8}
  - {layout: random, scenes: 4, parts: 3}
trajectories: [top_down, orbit_45]
frames: 30
cameras: [d405]
resolution: [640, 360]
formats: [imd]
