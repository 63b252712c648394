name: active_stereo
description: Ensenso N35-604-16-BL, industrial active stereo with a blue LED pattern
technology: active_stereo
intrinsics: {width: 1280, height: 1024, fx: 1139.3444, fy: 1139.3444, cx: 606.5605, cy: 503.4987}
depth_unit: 0.0001
rated_range: [0.33, 1.1]
frame_rate: 10
imager:
  blur_px: 0.6
  vignetting: 0.25
  sensitivity: 5.0
  channel_response: [0.7, 1.0, 0.65]
  full_well: 10000
  read_noise: 20.0
  gain_pattern: 0.008
  dark_pattern: 5.0
  bits: 10
exposure: {target: 0.2, min_ms: 0.02, max_ms: 32.0, max_gain: 8}
colour: {gamma: 2.22, toe: 0.099, denoising: 0.3, sharpening: 0.1}
active_stereo:
  intrinsics: {width: 1280, height: 1024, fx: 1023.31, fy: 1023.31, cx: 495.1, cy: 501.81}
  offset: [-0.05, 0.04, 0]
  projector:
    position: [0.0503, 0, 0]
    wavelength_nm: 465
    field_deg: [70, 56]
    cells: [440, 336]
    lit_share: 0.5
    blur_cells: 0.3
    leak: 0.05
  imager: {sensitivity: 2500, ambient_sensitivity: 0.15, blur_px: 0.7, vignetting: 0.3, speckle: 0, 
      full_well: 10000, read_noise: 22.0, gain_pattern: 0.01, bits: 8}
  exposure: {target: 0.31, min_ms: 0.01, max_ms: 10.0, max_gain: 4}
  stereo:
    baseline: 0.10057
    principal_shift_px: 262.58
    first_disparity: -171
    disparities: 256
    subpixel_steps: 16
    step_penalty: 5
    jump_penalty: 30
    uniqueness: 24
    left_right_px: 1
    min_correlation: 0.15
    window_px: [7, 7]
    min_region_px: 150
