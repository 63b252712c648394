# A few frames of each of the four layouts
#
# Copy this file to make your own. It shows every key; those left out keep the value given here,
# except `frames`, which is otherwise the path's own 200. Lengths are in metres.

seed: 0

objects: [parts]  # parts (the 45), a part's name, a STEP file, or a folder of them
metal: null       # one metal for every part, in place of each part's own
finish: null      # likewise; `simgen list materials` shows both

layouts: [single, similar, random, clutter]  # or, say, {layout: random, scenes: 4, parts: 5}
scenes: null      # how many in all, if not what the layouts add up to

table:
  length: 2.0
  width: 1.4
  albedo: 0.2
  work_radius: 0.25  # every part comes to rest within this disc
room:
  illuminance_lux: 500  # on the table
  lamps: false          # ceiling lamps, on top of the daylight

trajectories: [top_down, orbit_45]
frames: 3         # for each path, spread over all of it
distance: null    # otherwise the nearest that keeps every part in a D405's view, from 0.25
robot: auto       # or none, for distances that the arm cannot reach

cameras:          # a name or a profile's path is enough, as in [d405, xtion]
  - camera: d405
    name: null        # for its folders; otherwise the profile's
    mount: [0, 0, 0]  # right, down and forward of the rig's origin
    resolution: null  # otherwise the one below
resolution: null  # such as [640, 360]; otherwise each camera's own
sensor: real      # or ideal: exact depth, and colour without noise or blur
exposure_ms: null # of the colour imagers; otherwise automatic
raw: false        # keep the infrared or stereo images too

engine: fast      # or blenderproc
samples: null     # paths a pixel; otherwise the engine's default
device: auto

formats: [imd]    # imd, bop
