# The YCB-M dataset's protocol: 32 scenes on a marker board, and seven cameras on a UR5
#
# The counts, the objects and the cameras are the paper's. The board's layout, the mounts and the
# share of objects that stand upright are ours. demo.yaml explains every key.
# Objects pass outside some cameras' ranges, as they did for the real rig, and simgen says so.

objects: [ycb]
exclude: ["*master_chef_can*"]  # the paper's authors lacked it
layouts:
  - {layout: random, scenes: 32, parts: [3, 8], mean_parts: 5, upright: 0.7}
table:
  markers: true
  work_radius: 0.28  # inside the ring of markers
trajectories: [ur5_snapshots, ur5_trajectory]
cameras:  # the path is the Kinect2's; the others stand above it
  - {camera: kinect2, mount: [0, 0, 0]}
  - {camera: xtion, mount: [-0.06, -0.055, 0]}
  - {camera: basler_tof, mount: [0.105, -0.07, 0]}
  - {camera: astra, mount: [-0.06, -0.095, 0]}
  - {camera: ensenso, mount: [-0.04, -0.185, 0]}
  - {camera: r200, mount: [0.115, -0.125, 0]}
  - {camera: pico_flexx, mount: [0.09, -0.15, 0]}
exposure_bias: 0.7  # or the white board would leave the objects dark
formats: [fat]
