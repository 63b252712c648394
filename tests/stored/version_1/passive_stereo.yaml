name: passive_stereo
description: Intel RealSense D405, short-range passive stereo with colour from the left eye
technology: passive_stereo
intrinsics: {width: 1280, height: 720, fx: 647.52, fy: 647.52, cx: 638.53, cy: 369.77}
imager_size: [1280, 800]
depth_unit: 0.0001
rated_range: [0.07, 0.5]
frame_rate: 30
imager:
  blur_px: 0.6
  vignetting: 0.25
  sensitivity: 3.9
  channel_response: [0.6, 1.0, 0.65]
  full_well: 10000
  read_noise: 5.0
  gain_pattern: 0.005
  dark_pattern: 1.5
  bits: 10
exposure: {target: 0.2, min_ms: 0.02, max_ms: 32.0, max_gain: 15.5}
colour: {gamma: 2.22, toe: 0.099, denoising: 0.65, sharpening: 0.4}
stereo:
  baseline: 0.018079
  disparities: 128
  subpixel_steps: 32
  published_nearest:
  - [647.52, 0.1]
  - [429, 0.07]
  - [323.8, 0.055]
  - [242.8, 0.045]
  - [214.5, 0.04]
  step_penalty: 6
  jump_penalty: 34
  uniqueness: 42
  left_right_px: 1
  min_correlation: 0.4
  window_px: [21, 15]
