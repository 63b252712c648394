# The IMD benchmark's protocol: 55 scenarios, 110 videos, 256 object sequences
#
# The paper gives these totals, but not how they divide. Ours: each part alone (45), all parts
# together (1), and nine groups with 38 parts between them. demo.yaml explains every key.

objects: [parts]
layouts:
  - {layout: single, scenes: 45}
  - {layout: similar, scenes: 3, parts: 4}
  - {layout: random, scenes: 4, parts: 5}
  - {layout: clutter, scenes: 1}
  - {layout: similar, scenes: 2, parts: 3}
trajectories: [top_down, orbit_45]
frames: 200
cameras: [d405]
formats: [imd]
