# A few frames of each of the four layouts
#
# Copy this file to make your own. It shows every key; those left out keep the value given here,
# except `frames`, which is otherwise the path's own. Lengths are in metres. train.yaml shows which
# numbers can be a range, and docs/scenes.md explains them all.

seed: 0

objects: [parts]  # parts (the 45), ycb, one's name, a CAD file, or a folder of them
unit: null        # mm, cm, m or in, for files that state none
exclude: []       # names or patterns, such as "*gear"
metal: null       # one metal for every part, or a list to draw from; otherwise each part's own
finish: null      # likewise; `simgen list materials` shows both
materials: {}     # for single parts, such as {hex_nut: {metal: brass, finish: polished}}

layouts: [single, similar, random, clutter]  # or, say, {layout: random, scenes: 4, parts: 5}
scenes: null      # how many in all, if not what the layouts add up to
distractors:      # objects without labels
  count: 0
  size: [0.5, 1.2]  # of generated shapes, against the parts
  objects: []       # your own, in place of those

table:
  length: 2.0
  width: 1.4
  work_radius: 0.25  # every part comes to rest within this disc
  albedo: 0.2
  saturation: 0
  hue_deg: [0, 360]
  textures: []       # images, or folders of them, in place of the grey belt
  texture_share: 1   # of the scenes
  texture_width: 0.5
  markers: false     # a ring of ArUco markers
room:
  count: 1              # how many different ones
  illuminance_lux: 500  # on the table
  warmth: 0             # red against blue, in stops
  lamps: false          # ceiling lamps, on top of the daylight
  hdr: []               # panoramas, or folders of them, in place of the room
  hdr_share: 1          # of the scenes
  hdr_turn_deg: [0, 360]

trajectories: [top_down, orbit_45]
frames: 3         # for each path, spread over all of it
distance: null    # otherwise the nearest that keeps every part in a D405's view, from 0.25
robot: auto       # or none, for distances that the arm cannot reach
shell:            # for the path of that name
  distance: null
  zoom: [1.0, 1.6]
  elevation_deg: [25, 90]
  roll_deg: [-30, 30]
  aim: [0, 0.5]

cameras:          # a name or a profile's path is enough, as in [d405, xtion]
  - camera: d405
    name: null        # for its folders; otherwise the profile's
    mount: [0, 0, 0]  # right, down and forward of the rig's origin
    resolution: null  # otherwise the one below
resolution: null  # such as [640, 360]; otherwise each camera's own
sensor: real      # or ideal: exact depth, and colour without noise or blur
exposure_ms: null # of the colour imagers; otherwise automatic
exposure_bias: 0  # stops brighter than automatic
raw: false        # keep the infrared or stereo images too

engine: fast      # or blenderproc
samples: null     # paths a pixel; otherwise the engine's default
device: auto

formats: [imd]         # imd, fat, bop, coco, yolo
split: test            # BOP's folder
validation_share: 0.1  # of the scenes, in coco and yolo
fat_depth_gate: false  # YCB-M's 4 cm test of the camera's depth, in fat's masks
