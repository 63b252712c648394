# Every key of version 1. dataset.tar.xz is what release 0.1.0 made of it, less the journal.
format_version: 1
seed: 0
objects: [block.stl, hex_nut]
unit: mm
exclude: ["*nut"]
metal: [steel, aluminium]
finish: blasted
materials:
  block: {metal: brass, finish: [milled, ground]}
layouts:
  - {layout: random, scenes: 1, parts: [2, 4], mean_parts: 3, copies: [1, 2], fill: 0.7, upright: 0.5}
  - layout: fixed
    poses:
      - {object: block, position: [0, 0, 0.005], rotation_deg: [0, 0, 30]}
      - {object: block, position: [0.06, 0, 0.005], quaternion_xyzw: [0, 0, 0, 1], frame: file}
scenes: 2
distractors: {count: [0, 1], size: [0.5, 1.2], objects: []}
table:
  length: 2.0
  width: 1.4
  work_radius: 0.25
  albedo: [0.1, 0.3]
  saturation: 0.2
  hue_deg: [0, 360]
  textures: []
  texture_share: 1
  texture_width: 0.5
  markers: false
room: {count: 1, illuminance_lux: 500, warmth: 0, lamps: false, hdr: [], hdr_share: 1, hdr_turn_deg: [0, 360]}
trajectories: [shell]
frames: 2
distance: null
robot: auto
shell: {distance: null, zoom: [1.0, 1.2], elevation_deg: [40, 90], roll_deg: [-30, 30], aim: [0, 0.2]}
cameras:
  - {camera: passive_stereo.yaml, name: eye, mount: [0.01, 0, 0], resolution: [80, 45]}
resolution: null
sensor: real
exposure_ms: null
exposure_bias: [-0.5, 0.5]
raw: true
engine: fast
samples: 2
device: cpu
formats: [imd, fat, bop, coco, yolo]
split: test
validation_share: 0.1
fat_depth_gate: false
