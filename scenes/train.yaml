# A training set: many different scenes, each seen from 25 places
#
# Each scene draws its own value from every [low, high] and from every list of names. A single
# number or name fixes it. Lengths are in metres. docs/scenes.md explains every key.

objects: [parts]
scenes: 100
layouts:  # in turn: parts that lie apart, and parts that touch and lean on each other
  - {layout: random, parts: [10, 20], copies: [1, 4], fill: 0.7}
  - {layout: clutter, parts: [10, 20], copies: [1, 4], fill: 0.7}
distractors:
  count: [0, 4]
  size: [0.5, 1.2]  # against the parts
  objects: []       # your own, in place of generated shapes

# Objects with a texture keep it. To fix one part's look: materials: {gear*: {metal: brass}}
metal: [steel, stainless, aluminium, brass, copper, zinc, titanium, black_oxide]
finish: [polished, ground, turned, milled, blasted, painted]

table:
  work_radius: 0.5  # parts gather at the centre; large ones use it all, and a scene then has fewer
  albedo: [0.06, 0.6]
  saturation: [0, 0.6]
  hue_deg: [0, 360]
  textures: []  # images, or folders of them
  texture_share: 0.8
  texture_width: [0.2, 1.0]
room:
  count: 8  # each takes Blender some seconds, once
  lamps: 0.5
  illuminance_lux: [150, 2000]
  warmth: [-0.4, 0.4]
  hdr: []  # .hdr or .exr panoramas, or folders of them
  hdr_share: 0.8
  hdr_turn_deg: [0, 360]
exposure_bias: [-0.7, 0.7]

trajectories: [shell]
frames: 25
shell:
  zoom: [0.62, 1.15]
  elevation_deg: [25, 90]
  roll_deg: [-30, 30]
  aim: [0, 0.5]
robot: none
cameras: [d405]
resolution: [640, 480]

formats: [bop, coco, yolo]
split: train  # val and test give other scenes from the same seed
validation_share: 0.1
